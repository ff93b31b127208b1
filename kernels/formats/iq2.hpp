#pragma once

// IQ2_XXS, IQ2_XS and IQ2_S: groups of eight weights at three magnitudes.

#include "kernels/formats/signed_grid_block.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// The search takes these for 8 times 1, 3 and 5.
BITLATHE_TABLE float iq2_magnitudes[16] = {8, 25, 43};

template <Type type, int part_size, class PointGrid>
struct Iq2Layout : SignedGridLayout<type, part_size, PointGrid> {
    static constexpr float spread_factor = 1;
    static constexpr float scale_correction = 1;

    static BITLATHE_INLINE const float* magnitudes() { return iq2_magnitudes; }
    static BITLATHE_INLINE Float magnitude(Int level) { return look_up<3>(iq2_magnitudes, level); }
    static BITLATHE_INLINE Float part_scale(Float scale, Float sub_scale) {
        return scale * (0.5F + sub_scale) * 0.25F;
    }
};

/// Each part is 64 bits: four indices, four sets of signs, and its sub-scale.
struct Iq2xxsLayout : Iq2Layout<Type::IQ2_XXS, 32, Iq2xxsGrid> {
    using Indices = Spread<runs(16, 8, 4, 64)>;
    using Signs = Spread<runs(16 + 32, 7, 4, 64)>;
    using SubScales = Spread<strided(16 + 60, 4, 64)>;
    static constexpr GridSearch search{.trials_each_way = 6,
                                       .step = 0.1F,
                                       .smallest = vanishing,
                                       .even_signs = true,
                                       .fits_reach = true,
                                       .polish = Polish::all};
};

/// Each group is 16 bits: its index, then its signs.
struct Iq2xsLayout : Iq2Layout<Type::IQ2_XS, 16, Iq2xsGrid> {
    using Indices = Spread<strided(16, 9, 16)>;
    using Signs = Spread<strided(16 + 9, 7, 16)>;
    using SubScales = Spread<dense(66, 4)>;
    static constexpr GridSearch search{.trials_each_way = 9,
                                       .step = 0.1F,
                                       .smallest = vanishing,
                                       .even_signs = true,
                                       .fits_reach = false,
                                       .polish = Polish::off_grid_groups};
};

struct Iq2sLayout : Iq2Layout<Type::IQ2_S, 16, Iq2sGrid> {
    using Indices = Spread<dense(2, 8), dense(66, 2)>;
    using Signs = Spread<dense(34, 8)>;
    using SubScales = Spread<dense(74, 4)>;
    static constexpr GridSearch search{.trials_each_way = 9,
                                       .step = 0.1F,
                                       .smallest = 1e-8F,
                                       .even_signs = false,
                                       .fits_reach = false,
                                       .polish = Polish::off_grid_groups};
    static constexpr float spread_factor = 2;
    static constexpr float scale_correction = 0.9875F;
    static constexpr bool clears_empty_block = false;

    static BITLATHE_INLINE Floats<16> plain_emphasis(const Floats<16>& x, Float spread) {
        Floats<16> w;
        BITLATHE_FOR(i, 16) {
            w[i] = 0.25F * spread + x[i] * x[i];
        }
        return w;
    }
};

using IQ2_XXS = SignedGridBlock<Iq2xxsLayout>;
using IQ2_XS = SignedGridBlock<Iq2xsLayout>;
using IQ2_S = SignedGridBlock<Iq2sLayout>;

} // namespace bitlathe::BITLATHE_TARGET
