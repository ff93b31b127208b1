#include "engine/plan/mix.hpp"

#include "engine/text.hpp"

namespace bitlathe {

std::optional<NamedMix> find_mix(std::string_view word) {
    constexpr std::array<NamedMix, 3> aliases{
        {{Mix::Q3_K_M, "Q3_K"}, {Mix::Q4_K_M, "Q4_K"}, {Mix::Q5_K_M, "Q5_K"}}};
    const std::string lower = ascii_lower(word);
    const auto number = parse_integer(word);
    const auto is_meant = [&](const NamedMix& named) {
        return lower == ascii_lower(named.name) ||
               (named.mix != Mix::COPY && number == info(named.mix).number);
    };

    if (const auto* alias = std::ranges::find_if(aliases, is_meant); alias != aliases.end()) {
        return *alias;
    }
    for (const MixInfo& row : all_mixes) {
        if (const NamedMix named{row.mix, row.name}; is_meant(named)) {
            return named;
        }
    }
    return std::nullopt;
}

} // namespace bitlathe
