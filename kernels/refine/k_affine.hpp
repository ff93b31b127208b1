#pragma once

// Refines Q2_K, Q4_K and Q5_K. The block's scale is searched first, and then its depth.

#include "kernels/formats/k_affine.hpp"
#include "kernels/refine/affine.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <class Format, Trials spans, Trials block_factors, float emphasis_spread>
struct AffineRefiner {
    static constexpr int parts = Format::parts;
    using Part = AffinePart<Format::top, spans>;

    static BITLATHE_INLINE void encode(const auto& source, const auto& /*exact*/, auto& packed) {
        PerPart<Part, parts> swept;
        BITLATHE_FOR_OWN(part, parts) {
            const auto& x = source.weights(part);
            // A depth cannot be negative, so the codes start at zero or below.
            Range range = range_of(x);
            range.lowest = select(range.lowest < 0.0F, range.lowest, 0.0F);
            swept[part].sweep(x, emphasis_of(source, part, emphasis_spread), range);
        }
        const auto cost = [&](Float scale, Float depth) {
            return sum_parts<parts>([&](int part) { return choose(swept[part], scale, depth).error; });
        };
        constexpr auto widest = static_cast<float>(Format::top_sub_scale);
        const Float first_scale = largest(swept.all(&Part::scale)) / widest;
        const Float first_depth = as_half(largest(swept.all(&Part::depth)) / widest);
        constexpr Trials factors = block_factors;
        const Float scale =
            cheapest_half(first_scale, factors, [&](Float other) { return cost(other, first_depth); });
        const Float depth =
            cheapest_half(first_depth, factors, [&](Float other) { return cost(scale, other); });
        put_half<Format::scale_field>(packed, scale);
        put_half<Format::depth_field>(packed, depth);

        BITLATHE_FOR_OWN(part, parts) {
            const Choice choice = choose(swept[part], scale, depth);
            Format::put_sub_scales(packed, part, {truncate(choice.sub_scale), truncate(choice.sub_depth)});
            put_affine_codes<Format::top, typename Format::Codes>(
                packed, part, source.weights(part), scale * choice.sub_scale, depth * choice.sub_depth);
        }
    }

private:
    struct Choice {
        Float sub_scale;
        Float sub_depth;
        Float error;
    };

    static BITLATHE_INLINE Choice choose(const Part& part, Float scale, Float depth) {
        const Float per_scale = Reciprocal{scale}.value;
        const Float per_depth = Reciprocal{depth}.value;
        Choice best{0.0F, 0.0F, largest_float};
        BITLATHE_FOR(index, Part::kept) {
            const LineFit& fit = part.fits[index];
            const Float sub_scale = round_within(fit.scale * per_scale, 0, Format::top_sub_scale);
            const Float wanted_depth = part.depth_for(fit, scale * sub_scale);
            const Float sub_depth = round_within(wanted_depth * per_depth, 0, Format::top_sub_scale);
            const Float scale_miss = scale * sub_scale - fit.scale;
            const Float depth_miss = depth * sub_depth - wanted_depth;
            const Float error = fit.residual + fit.curvature * scale_miss * scale_miss +
                                part.total_emphasis * depth_miss * depth_miss;
            const Mask better = error < best.error;
            best = {select(better, sub_scale, best.sub_scale), select(better, sub_depth, best.sub_depth),
                    at_most(error, best.error)};
        }
        return best;
    }
};

template <>
struct Refiner<Q2_K> : AffineRefiner<Q2_K, Trials{2.0F, 5.4F, 60}, Trials{0.9F, 1.16F, 12}, 1.5F> {};
template <>
struct Refiner<Q4_K> : AffineRefiner<Q4_K, Trials{13.1F, 18.2F, 80}, Trials{0.97F, 1.13F, 16}, 0.0F> {};
template <>
struct Refiner<Q5_K> : AffineRefiner<Q5_K, Trials{26.3F, 33.6F, 80}, Trials{0.98F, 1.13F, 24}, 0.0F> {};

} // namespace bitlathe::BITLATHE_TARGET
