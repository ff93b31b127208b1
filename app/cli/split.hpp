#pragma once

#include "engine/text.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace bitlathe::cli {

/// The items between separators, without the blanks around them. Empty ones are kept.
inline std::vector<std::string> split(std::string_view list, char separator) {
    std::vector<std::string> items;
    for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
        end = list.find(separator);
        items.emplace_back(trimmed(list.substr(0, end)));
    }
    return items;
}

} // namespace bitlathe::cli
