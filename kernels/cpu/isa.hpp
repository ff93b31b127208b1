#pragma once

#include <array>
#include <optional>
#include <string_view>

// The instruction sets that this build has kernels for, fastest first. kernels/CMakeLists.txt adds the same.
#if defined(__x86_64__)
#define BITLATHE_BUILT_ISAS(EACH) EACH(avx512) EACH(avx2) EACH(scalar)
#elif defined(__aarch64__)
#define BITLATHE_BUILT_ISAS(EACH) EACH(neon) EACH(scalar)
#else
#define BITLATHE_BUILT_ISAS(EACH) EACH(scalar)
#endif

namespace bitlathe::cpu {

/// An instruction set that the kernels can be compiled for. All give the same bytes.
enum class Isa { scalar, neon, avx2, avx512 };

#define BITLATHE_ISA(name) Isa::name,
inline constexpr std::array built_isas{BITLATHE_BUILT_ISAS(BITLATHE_ISA)};
#undef BITLATHE_ISA

[[nodiscard]] std::string_view name(Isa isa);
/// Also knows those of other architectures.
[[nodiscard]] std::optional<Isa> isa_named(std::string_view name);
/// How many blocks it works on at a time.
[[nodiscard]] int lanes(Isa isa);

[[nodiscard]] bool is_supported(Isa isa);
[[nodiscard]] Isa best_isa();
/// The place in built_isas. Throws std::invalid_argument if this processor lacks the instruction set.
[[nodiscard]] std::size_t supported_index(Isa isa);

} // namespace bitlathe::cpu
