#pragma once

// Refines the formats in which weight = scale * code - depth.

#include "kernels/refine/refiner.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// One rounding of a part. With scale s and the depth that suits s, its error is
/// `residual + curvature * (s - scale)²`.
struct LineFit {
    Float scale = 0.0F;
    Float curvature = 0.0F;
    Float residual = largest_float;
    Float mean_code = 0.0F;

    BITLATHE_INLINE void keep_better(const LineFit& other) {
        const Mask better = other.residual < residual;
        *this = {select(better, other.scale, scale), select(better, other.curvature, curvature),
                 select(better, other.residual, residual), select(better, other.mean_code, mean_code)};
    }
};

/// A part's best roundings to the codes from 0 to `top`. Its range is stretched over each of `spans` steps,
/// and the codes are moved up or down by each of a few phases in turn.
template <int top, Trials spans>
struct AffinePart {
    static constexpr int phases = 5;
    static constexpr int kept = spans.count / phases;

    Array<LineFit, kept> fits;
    Float total_emphasis;
    Float mean_weight;
    /// Those of the best of the fits.
    Float scale;
    Float depth;

    template <int n>
    BITLATHE_INLINE void sweep(const Floats<n>& x, const Floats<n>& w, Range range) {
        total_emphasis = sum(w);
        const Float share = Reciprocal{total_emphasis}.value;
        mean_weight = 0.0F;
        BITLATHE_FOR(i, n) {
            mean_weight += w[i] * share * x[i];
        }
        const Float middle = 0.5F * (range.lowest + range.highest);

        constexpr Trials every_span = spans;
        LineFit best;
        BITLATHE_NO_UNROLL
        for (int index = 0; index < kept; ++index) {
            LineFit best_of_run;
            BITLATHE_NO_UNROLL
            for (int trial = 0; trial < phases; ++trial) {
                // Every trial has a span of its own, and the phases go in twos. That covers the plane more
                // evenly than a square grid. Where the span clips, the codes can move further.
                const float span = every_span.at(index * phases + trial);
                const float room = span > top ? 1.0F + 0.5F * (span - top) : 1.0F;
                const float phase = room * Trials{-0.4F, 0.4F, phases}.at(2 * trial % phases);
                const Float step = (range.highest - range.lowest) / span;
                const Float inverse = Reciprocal{step}.value;
                best_of_run.keep_better(
                    fit(x, w, share, step, inverse, (0.5F * top + phase) - middle * inverse));
            }
            fits[index] = best_of_run;
            best.keep_better(best_of_run);
        }
        scale = best.scale;
        depth = depth_for(best, best.scale);
    }

    /// The best line passes through the means.
    BITLATHE_INLINE Float depth_for(const LineFit& fit, Float with_scale) const {
        return with_scale * fit.mean_code - mean_weight;
    }

private:
    template <int n>
    BITLATHE_INLINE LineFit fit(const Floats<n>& x, const Floats<n>& w, Float share, Float step,
                                Float inverse, Float offset) const {
        Float code_sum = 0.0F;
        Float code_code = 0.0F;
        Float miss_code = 0.0F;
        Float miss_miss = 0.0F;
        BITLATHE_FOR(i, n) {
            const Float exact = inverse * x[i] + offset;
            const Float code = round_within(exact, 0, top);
            const Float miss = exact - code;
            const Float weighted_code = w[i] * code;
            code_sum += weighted_code;
            code_code += weighted_code * code;
            miss_code += weighted_code * miss;
            miss_miss += w[i] * miss * miss;
        }
        const Float mean_code = code_sum * share;
        const Float mean_miss = inverse * mean_weight + offset - mean_code;
        const Float variance = code_code - code_sum * mean_code;
        const Float covariance = miss_code - code_sum * mean_miss;
        // When one column outweighs the rest, the variance is lost in the rounding of its two terms.
        const Float least_variance = 1e-5F * code_code;
        const Mask varies = variance > least_variance;
        const Float shift = select(varies, covariance / variance, 0.0F);
        const Float residual = miss_miss - total_emphasis * mean_miss * mean_miss - covariance * shift;
        return {step + step * shift, select(varies, variance, least_variance), residual * step * step,
                mean_code};
    }
};

template <int top, class Codes, int n>
BITLATHE_INLINE void put_affine_codes(auto& packed, int part, const Floats<n>& x, Float scale, Float depth) {
    const Float inverse = Reciprocal{scale}.value;
    BITLATHE_FOR(i, n) {
        Codes::put(packed, part * n + i, truncate(round_within((x[i] + depth) * inverse, 0, top)));
    }
}

} // namespace bitlathe::BITLATHE_TARGET
