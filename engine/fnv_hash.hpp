#pragma once

#include <cstdint>
#include <string_view>

namespace bitlathe {

/// FNV-1a, for values that other builds of the program must reproduce, which std::hash does not promise. Pass
/// an earlier result to carry on from it.
[[nodiscard]] constexpr std::uint64_t fnv_hash(std::string_view bytes,
                                               std::uint64_t hash = 0xcbf29ce484222325) {
    for (const char byte : bytes) {
        hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    }
    return hash;
}

} // namespace bitlathe
