#pragma once

// An IQ grid is a chosen subset of the points that a few weights could round to. A point is one word, with
// the level of coordinate i in bits 4i to 4i + 3.

#include "kernels/lanes.hpp"

namespace bitlathe::BITLATHE_TARGET {

BITLATHE_TABLE std::int32_t iq1_points[] = {
#include "kernels/codebooks/grids/iq1_s.inc"
};
BITLATHE_TABLE std::int32_t iq2_xxs_points[] = {
#include "kernels/codebooks/grids/iq2_xxs.inc"
};
BITLATHE_TABLE std::int32_t iq2_xs_points[] = {
#include "kernels/codebooks/grids/iq2_xs.inc"
};
BITLATHE_TABLE std::int32_t iq2_s_points[] = {
#include "kernels/codebooks/grids/iq2_s.inc"
};
BITLATHE_TABLE std::int32_t iq3_xxs_points[] = {
#include "kernels/codebooks/grids/iq3_xxs.inc"
};
BITLATHE_TABLE std::int32_t iq3_s_points[] = {
#include "kernels/codebooks/grids/iq3_s.inc"
};

/// `shells` is how many distinct distances a cell's list of neighbours reaches out to.
template <const auto& table, int dimension_count, int level_count, int shell_count>
struct GridOf {
    static constexpr int size = sizeof table / sizeof table[0];
    static constexpr int dimensions = dimension_count;
    static constexpr int levels = level_count;
    static constexpr int shells = shell_count;
    static constexpr int cells = dimensions == 4 ? 8 * 8 * 8 * 8 : 81 * 81;
    static_assert(levels == (dimensions == 4 ? 8 : 3));

    static BITLATHE_INLINE const std::int32_t* points() { return table; }
};

using Iq1Grid = GridOf<iq1_points, 8, 3, 3>;
using Iq2xxsGrid = GridOf<iq2_xxs_points, 8, 3, 2>;
using Iq2xsGrid = GridOf<iq2_xs_points, 8, 3, 2>;
using Iq2sGrid = GridOf<iq2_s_points, 8, 3, 1>;
using Iq3xxsGrid = GridOf<iq3_xxs_points, 4, 8, 2>;
using Iq3sGrid = GridOf<iq3_s_points, 4, 8, 3>;

BITLATHE_INLINE Int level_of(Int point, int coordinate) {
    return (point >> (4 * coordinate)) & 7;
}

BITLATHE_INLINE Float level_as_float(Int point, int coordinate) {
#ifdef __CUDACC__
    // A GPU converts integers at a fraction of the rate at which it adds.
    return from_bits(level_of(point, coordinate) | 0x4b000000) - 0x1p23F;
#else
    return to_float(level_of(point, coordinate));
#endif
}

/// 2 * level + 1
BITLATHE_INLINE Float odd_value(Int point, int coordinate) {
#if BITLATHE_VECTORS >= 8
    alignas(64) static constexpr float odd[16] = {1, 3, 5, 7, 9, 11, 13, 15, 1, 3, 5, 7, 9, 11, 13, 15};
    return permute(hn::Load(float_tag, odd), point >> (4 * coordinate));
#elif defined(__CUDACC__)
    // Leaves the level where it is, in the mantissa of a float whose exponent makes it count double.
    const int shift = 4 * (coordinate % 4);
    const Int bits = (coordinate < 4 ? point : point >> 16) & (7 << shift);
    const int base = 1 << (24 - shift);
    return from_bits(bits | to_bits(static_cast<float>(base))) - static_cast<float>(base - 1);
#else
    return exact_multiply_add(level_as_float(point, coordinate), 2.0F, 1.0F);
#endif
}

} // namespace bitlathe::BITLATHE_TARGET
