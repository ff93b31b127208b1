#pragma once

// The float types convert one weight at a time, rounding to nearest even. Infinities and NaNs stay what they
// are, as they do in ggml.

#include "kernels/lanes.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <class Format>
concept StoresFloats = requires { typename Format::Stored; };

struct F32 {
    using Stored = std::int32_t;

    static BITLATHE_INLINE Int encode(Float weight) { return to_bits(weight); }
    static BITLATHE_INLINE Float decode(Int stored) { return from_bits(stored); }
};

struct F16 {
    using Stored = std::uint16_t;

    static BITLATHE_INLINE Int encode(Float weight) {
        return select(weight == weight, to_half(weight), ((to_bits(weight) >> 16) & 0x8000) | 0x7e00);
    }
    static BITLATHE_INLINE Float decode(Int stored) { return from_half(stored); }
};

struct BF16 {
    using Stored = std::uint16_t;

    static BITLATHE_INLINE Int encode(Float weight) {
        const Int upper = (to_bits(weight) >> 16) & 0xffff;
        const Int carry = ((to_bits(weight) & 0xffff) + 0x7fff + (upper & 1)) >> 16;
        constexpr int quiet = 0x40;
        return select(weight == weight, upper + carry, upper | quiet);
    }
    static BITLATHE_INLINE Float decode(Int stored) { return from_bits(stored << 16); }
};

} // namespace bitlathe::BITLATHE_TARGET
