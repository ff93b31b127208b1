#include "kernels/cpu/isa.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace bitlathe::cpu {
namespace {

struct IsaInfo {
    Isa isa;
    std::string_view name;
    int lanes;
};

constexpr std::array known_isas{IsaInfo{Isa::scalar, "scalar", 1}, IsaInfo{Isa::neon, "neon", 4},
                                IsaInfo{Isa::avx2, "avx2", 8}, IsaInfo{Isa::avx512, "avx512", 16}};

const IsaInfo& info(Isa isa) {
    return *std::ranges::find(known_isas, isa, &IsaInfo::isa);
}

} // namespace

std::string_view name(Isa isa) {
    return info(isa).name;
}

std::optional<Isa> isa_named(std::string_view name) {
    const auto* found = std::ranges::find(known_isas, name, &IsaInfo::name);
    return found == known_isas.end() ? std::nullopt : std::optional{found->isa};
}

int lanes(Isa isa) {
    return info(isa).lanes;
}

bool is_supported(Isa isa) {
#ifdef __x86_64__
    // Levels 3 and 4 of x86-64. Every processor with these has the rest of its level.
    __builtin_cpu_init();
    const bool level_3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma") &&
                         __builtin_cpu_supports("f16c");
    const bool level_4 = level_3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512vl");
    return isa == Isa::scalar || (isa == Isa::avx2 && level_3) || (isa == Isa::avx512 && level_4);
#else
    // Every 64-bit Arm processor has NEON.
    return std::ranges::find(built_isas, isa) != built_isas.end();
#endif
}

Isa best_isa() {
    return *std::ranges::find_if(built_isas, is_supported);
}

std::size_t supported_index(Isa isa) {
    if (!is_supported(isa)) {
        throw std::invalid_argument{"this processor cannot run " + std::string{name(isa)}};
    }
    return static_cast<std::size_t>(std::ranges::find(built_isas, isa) - built_isas.begin());
}

} // namespace bitlathe::cpu
