#pragma once

// IQ3_XXS and IQ3_S: groups of four weights at eight magnitudes.

#include "kernels/formats/signed_grid_block.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// The search takes these for 4 times the odd numbers from 1 to 15.
BITLATHE_TABLE float iq3_xxs_magnitudes[16] = {4, 12, 20, 28, 36, 44, 52, 62};
BITLATHE_TABLE float iq3_s_magnitudes[16] = {1, 3, 5, 7, 9, 11, 13, 15};

/// After the indices, each part has 32 bits: four sets of signs and its sub-scale.
struct Iq3xxsLayout : SignedGridLayout<Type::IQ3_XXS, 32, Iq3xxsGrid> {
    using Indices = Spread<dense(2, 8)>;
    using Signs = Spread<runs(8 * 66, 7, 4, 32)>;
    using SubScales = Spread<strided(8 * 66 + 28, 4, 32)>;
    static constexpr GridSearch search{.trials_each_way = 15,
                                       .step = 0.2F,
                                       .smallest = 1e-8F,
                                       .even_signs = true,
                                       .fits_reach = false,
                                       .polish = Polish::off_grid_groups};
    static constexpr float spread_factor = 2;
    static constexpr float scale_correction = 1.0125F;

    static BITLATHE_INLINE const float* magnitudes() { return iq3_xxs_magnitudes; }
    static BITLATHE_INLINE Float magnitude(Int level) { return look_up<8>(iq3_xxs_magnitudes, level); }
    static BITLATHE_INLINE Float part_scale(Float scale, Float sub_scale) {
        return scale * (0.5F + sub_scale) * 0.5F;
    }
};

struct Iq3sLayout : SignedGridLayout<Type::IQ3_S, 32, Iq3sGrid> {
    using Indices = Spread<dense(2, 8), dense(66, 1)>;
    using Signs = Spread<dense(74, 8)>;
    using SubScales = Spread<dense(106, 4)>;
    static constexpr GridSearch search{.trials_each_way = 9,
                                       .step = 0.2F,
                                       .smallest = 0x1p-149F,
                                       .even_signs = false,
                                       .fits_reach = false,
                                       .polish = Polish::all_if_any_is_off_grid};
    static constexpr float spread_factor = 2;
    static constexpr float scale_correction = 1.033F;
    static constexpr bool clears_empty_block = false;
    static constexpr bool skips_vanished_parts = true;

    static BITLATHE_INLINE const float* magnitudes() { return iq3_s_magnitudes; }
    static BITLATHE_INLINE Float magnitude(Int level) { return to_float(level + level + 1); }
    static BITLATHE_INLINE Float part_scale(Float scale, Float sub_scale) {
        return scale * (1.0F + 2.0F * sub_scale);
    }
};

using IQ3_XXS = SignedGridBlock<Iq3xxsLayout>;
using IQ3_S = SignedGridBlock<Iq3sLayout>;

} // namespace bitlathe::BITLATHE_TARGET
