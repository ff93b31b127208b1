#pragma once

#include "kernels/formats/k_symmetric.hpp"
#include "kernels/refine/scaled.hpp"

namespace bitlathe::BITLATHE_TARGET {

struct Q3Shape
    : LevelShape<Q3_K, CentredLevels<4>, Q3_K::Codes, LevelSweep{{3.4F, 6.6F, 18}, {2.8F, 4.6F, 10}, 2}> {
    using SubScale = Multipliers<-32, 31>;
    static constexpr float emphasis_spread = 3;

    static BITLATHE_INLINE void put_sub_scale(auto& packed, int part, Int value) {
        SubScales::put(packed, part, value + 32);
    }
};

/// With so many levels, the one extra below zero is always worth having.
struct Q6Shape : LevelShape<Q6_K, CentredLevels<32>, Q6_K::Codes, LevelSweep{{21.0F, 38.0F, 36}, {}, 3}> {
    using SubScale = Multipliers<-128, 127>;

    static BITLATHE_INLINE void put_sub_scale(auto& packed, int part, Int value) {
        put<sub_scales>(packed, part, value);
    }
};

template <>
struct Refiner<Q3_K> : ScaledRefiner<Q3Shape> {};
template <>
struct Refiner<Q6_K> : ScaledRefiner<Q6Shape> {};

} // namespace bitlathe::BITLATHE_TARGET
