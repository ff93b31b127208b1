#pragma once

#include "kernels/lanes.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// Adding 1.5 * 2^23 leaves a float's nearest integer, ties to even, in its low bits.
inline constexpr float rounding_bias = 12582912.0F;
inline constexpr std::int32_t rounding_bias_bits = 0x4b400000;

/// Values smaller than this round correctly. ggml lets larger ones wrap around, and its output shows it.
inline constexpr float rounding_range = 4e6F;

/// The bits of rounding_bias plus ggml's nearest integer.
BITLATHE_INLINE Int biased_nearest(Float value) {
#ifdef __CUDACC__
    // The payload of a CPU's NaN rounds to 0, but not that of a GPU's.
    value = select(value == value, value, 0.0F);
#endif
    return (to_bits(value + rounding_bias) & 0x7fffff) | 0x4b000000;
}

/// ggml's nearest integer, for any value.
BITLATHE_INLINE Int nearest_int(Float value) {
    return biased_nearest(value) - rounding_bias_bits;
}

/// The same, clamped, as a float.
BITLATHE_INLINE Float nearest_within(Float value, int low, int high) {
    return from_bits(clamp(biased_nearest(value), rounding_bias_bits + low, rounding_bias_bits + high)) -
           rounding_bias;
}

/// A faster nearest_within for values known to be within rounding_range.
BITLATHE_INLINE Float round_within(Float value, int low, int high) {
    const Float clamped = at_most(at_least(value, static_cast<float>(low)), static_cast<float>(high));
    return (clamped + rounding_bias) - rounding_bias;
}

/// Rounds halves away from zero, as roundf does.
BITLATHE_INLINE Int round_away(Float value) {
    // Adding a whole half would carry 0.49999997 up to 1.
    constexpr std::int32_t just_under_half = 0x3effffff;
    return truncate(value + from_bits((to_bits(value) & sign_bit) | just_under_half));
}

/// The n for which 2n + 1 is the value.
BITLATHE_INLINE Float odd_steps(Float value) {
    return exact_multiply_add(value, 0.5F, -0.5F);
}

BITLATHE_INLINE Float nearest_odd_step(Float value, int top) {
    return nearest_within(odd_steps(value), 0, top);
}

/// 1 / value, but 0 for 0.
BITLATHE_INLINE Float inverse_or_zero(Float value) {
    return select(value == 0.0F, 0.0F, 1.0F / value);
}

/// What a direct encoder multiplies weights by: 1 / scale, or 0 if that is not finite.
struct Reciprocal {
    Float value;
    /// The scale is not 0, but too small to invert. ggml's codes then come from converting infinities.
    Mask overflowed;

    BITLATHE_INLINE explicit Reciprocal(Float scale) {
        const Float inverse = inverse_or_zero(scale);
        overflowed = !is_finite(inverse);
        value = select(overflowed, 0.0F, inverse);
    }
};

} // namespace bitlathe::BITLATHE_TARGET
