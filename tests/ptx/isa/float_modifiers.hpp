#pragma once

#include "tests/ptx/decode/instruction.hpp"

#include <cmath>

// Rounding modes, `.ftz` and `.sat`. Each is a step of its own around the plain operation.
namespace bitlathe::ptx {

enum class Rounding { Nearest, TowardZero, Down, Up };

inline std::optional<Rounding> take_rounding(Instruction& instruction) {
    const std::optional<size_t> choice = instruction.take_any({"rn", "rz", "rm", "rp"});
    return choice ? std::optional{static_cast<Rounding>(*choice)} : std::nullopt;
}

/// A step that sets the host's rounding mode.
Step set_rounding(Rounding rounding);

template <class Emit>
void emit_rounded(Instruction& instruction, Rounding rounding, Emit emit) {
    if (rounding == Rounding::Nearest) {
        emit();
        return;
    }
    instruction.emit(set_rounding(rounding));
    emit();
    instruction.emit(set_rounding(Rounding::Nearest));
}

/// Replaces a subnormal f32 with a zero of its sign.
inline uint32_t flushed(uint32_t bits) {
    return (bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits;
}

Operation flush_subnormal();

/// Clamps to [0, 1], and makes NaN 0.
Operation saturate(Type type);

/// NVIDIA's single-precision arithmetic has one NaN. Double precision keeps payloads, as the host does.
inline float canonical(float value) {
    return std::isnan(value) ? std::bit_cast<float>(0x7FFFFFFF) : value;
}

inline double canonical(double value) {
    return value;
}

} // namespace bitlathe::ptx
