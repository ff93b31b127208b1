#pragma once

// This is slow to compile: include it only in the source files that write JSON.
#include <nlohmann/json.hpp>

#include <optional>
#include <string>

namespace bitlathe {

using Json = nlohmann::ordered_json;

template <class Content>
[[nodiscard]] Json or_null(const std::optional<Content>& value) {
    return value ? Json(*value) : Json{};
}

/// Indented, in ASCII so that it is safe for a terminal, and valid even where a name is not UTF-8.
[[nodiscard]] inline std::string json_text(const Json& json) {
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

} // namespace bitlathe
