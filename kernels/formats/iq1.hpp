#pragma once

// IQ1_S and IQ1_M: weight = scale * (2 * sub-scale + 1) * (level - 1 ± 1/8), where the levels of a group of
// eight are one of 2048 points.

#include "kernels/formats/fields.hpp"
#include "kernels/search/rounding.hpp"
#include "kernels/search/three_way.hpp"

namespace bitlathe::BITLATHE_TARGET {

BITLATHE_TABLE float iq1_eighths[16] = {0, 8, 16};

template <class Layout>
struct ThreeWayBlock : Layout {
    using Layout::part_size, Layout::parts;
    using Grid = Iq1Grid;
    static constexpr int groups = part_size / 8;
    static constexpr int groups_per_shift = groups / Layout::shifts_per_part;
    using Fit = ThreeWayFit<groups>;

    static BITLATHE_INLINE void encode(const auto& source, auto& packed) {
        const Float spread = block_spread(source, 2);
        PerPart<Fit, parts> fits;
        BITLATHE_FOR_OWN(part, parts) {
            fits[part] = fit_three_way(source.codebook(), source.weights(part),
                                       emphasis_or_squares(source, part, spread), Layout::smallest);
        }

        const Float peak = largest(fits.all(&Fit::scale));
        Float scale = peak / 15.0F;
        const Float inverse = 1.0F / scale;
        const auto sub_scale = [&](int part) { return nearest_odd_step(inverse * fits[part].scale, 7); };
        BITLATHE_FOR_OWN(part, parts) {
            Layout::SubScales::put(packed, part, truncate(sub_scale(part)));
            const Int shifts = select(peak == 0.0F, 0, fits[part].shifts);
            BITLATHE_FOR(i, Layout::shifts_per_part) {
                Layout::Shifts::put(packed, part * Layout::shifts_per_part + i, shifts >> i);
            }
            BITLATHE_FOR_GROUP(group, groups) {
                const Int index = index_of<Grid>(source.codebook(), fits[part].points[group]);
                Layout::Indices::put(packed, part * groups + group, index);
            }
        }

        if constexpr (Layout::refits_scale) {
            const Floats<2> sums =
                sum_in_order<parts>(Floats<2>{{0.0F, 0.0F}}, [&](Floats<2> before, int part) {
                    const ScaleSums after =
                        add_points({before[0], before[1]}, fits[part], 2.0F * sub_scale(part) + 1.0F,
                                   source.weights(part), emphasis_or_squares(source, part, spread));
                    return Floats<2>{{after.qx, after.qq}};
                });
            scale = select(peak != 0.0F && sums[1] > 0.0F, sums[0] / sums[1], scale);
        }
        Layout::Scale::put_half(packed, scale * Layout::scale_correction);
    }

    /// Counts in eighths, so that the shifted levels are whole numbers.
    static BITLATHE_INLINE ScaledLevels<part_size> unpack(const auto& packed, int part) {
        static_assert(level_shift == 0.125F);
        ScaledLevels<part_size> result;
        result.scale = from_half(Layout::Scale::get(packed, 0)) *
                       to_float(Layout::SubScales::get(packed, part) * 2 + 1) * level_shift;
        BITLATHE_FOR(group, groups) {
            const int item = part * groups + group;
            const Int point = gather(packed.grid(), Layout::Indices::get(packed, item));
            const Mask down =
                Layout::Shifts::get(packed, part * Layout::shifts_per_part + group / groups_per_shift) == 1;
            const Int zero = select(down, in_each_byte<9>, in_each_byte<7>);
            BITLATHE_FOR(i, 2) {
                result.levels[2 * group + i] =
                    subtract_quads(look_up_nibbles(iq1_eighths, point >> (16 * i)), zero);
            }
        }
        return result;
    }

    static BITLATHE_INLINE void describe(const auto& packed, auto& list) {
        list.scale("d", from_half(Layout::Scale::get(packed, 0)));
        list.sub_scales("sub-scales", typename Layout::SubScales{});
        list.codes("grid indices", parts * groups, typename Layout::Indices{});
        list.codes("shifts", parts * Layout::shifts_per_part, typename Layout::Shifts{});
    }
};

/// After the indices' low bytes, each part has 16 bits: their high bits, its sub-scale and its shift.
struct Iq1sLayout : BlockFormat<Type::IQ1_S, 32> {
    using Scale = Spread<half_at(0)>;
    using Indices = Spread<dense(2, 8), runs(8 * 34, 3, 4, 16)>;
    using SubScales = Spread<strided(8 * 34 + 12, 3, 16)>;
    using Shifts = Spread<strided(8 * 34 + 15, 1, 16)>;

    static constexpr int shifts_per_part = 1;
    static constexpr float smallest = 1e-12F;
    static constexpr bool refits_scale = false;
    static constexpr float scale_correction = 1.125F;
};

/// The last four 16-bit words each hold four sub-scales and a quarter of the scale.
struct Iq1mLayout : BlockFormat<Type::IQ1_M, 16> {
    using Indices = Spread<dense(0, 8), strided(8 * 32, 3, 4)>;
    using Shifts = Spread<strided(8 * 32 + 3, 1, 4)>;
    using SubScales = Spread<runs(8 * 48, 3, 4, 16)>;
    using Scale = Spread<strided(8 * 48 + 12, 4, 0), strided(8 * 50 + 12, 4, 0), strided(8 * 52 + 12, 4, 0),
                         strided(8 * 54 + 12, 4, 0)>;

    static constexpr int shifts_per_part = 2;
    static constexpr float smallest = 1e-7F;
    static constexpr bool refits_scale = true;
    static constexpr float scale_correction = 1.1125F;
};

using IQ1_S = ThreeWayBlock<Iq1sLayout>;
using IQ1_M = ThreeWayBlock<Iq1mLayout>;

} // namespace bitlathe::BITLATHE_TARGET
