#pragma once

#include "kernels/type.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace bitlathe {

/// What llama-quantize calls a file type: a base tensor type, and rules that depart from it.
enum class Mix {
#define MIX(name, ...) name,
#include "engine/plan/mixes.def"
};

struct MixInfo {
    Mix mix;
    std::string_view name;
    /// The value of `general.file_type`; -1 for COPY.
    int number;
    Type base;
    std::string_view description;
};

/// From the largest files to the smallest, then COPY.
inline constexpr std::array all_mixes{
#define MIX(name, number, base, description) MixInfo{Mix::name, #name, number, Type::base, description},
#include "engine/plan/mixes.def" // NOLINT(readability-duplicate-include)
};

[[nodiscard]] constexpr const MixInfo& info(Mix mix) {
    return all_mixes.at(static_cast<std::size_t>(mix));
}

struct NamedMix {
    Mix mix;
    /// What llama-quantize puts in its default output name: an alias stays an alias.
    std::string_view name;
};

/// Accepts a name or an alias (`Q4_K`) in any case, or a number.
[[nodiscard]] std::optional<NamedMix> find_mix(std::string_view word);

} // namespace bitlathe
