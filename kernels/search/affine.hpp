#pragma once

// Fits weight = scale * code + minimum, with codes from 0 to `top`: Q4_1, Q5_1, Q2_K, Q4_K and Q5_K.

#include "kernels/search/rounding.hpp"
#include "kernels/search/statistics.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// Trial t stretches the part's range over `top + first + step * t` codes.
struct AffineSweep {
    float first;
    float step;
    int trials;
};

/// ggml's sweep for every affine type that is given importance.
BITLATHE_INLINE AffineSweep fine_sweep() {
    return {.first = -0.9F, .step = 0.05F, .trials = 37};
}

enum class Penalty { squared, absolute };

/// Turns weights into codes. The search keeps the rule that made the best codes, and not the codes.
template <int top>
struct AffineRule {
    Float inverse;
    Float origin;

    BITLATHE_INLINE Float unrounded(Float x) const { return inverse * (x - origin); }
    BITLATHE_INLINE Float code(Float x) const { return nearest_within(unrounded(x), 0, top); }
    BITLATHE_INLINE Float code_without_wrapping(Float x) const { return round_within(unrounded(x), 0, top); }
};

template <int top>
struct AffineFit {
    Float scale;
    /// The minimum, negated. It is never negative.
    Float depth;
    Float total_emphasis;
    AffineRule<top> rule;
};

struct AffineSums {
    Float q = 0.0F;
    Float qq = 0.0F;
    Float qx = 0.0F;
};

template <int n, class Code>
BITLATHE_INLINE AffineSums assign_codes(const Floats<n>& x, const Floats<n>& w, Floats<n>& codes, Code code) {
    AffineSums sums;
    BITLATHE_FOR(i, n) {
        const Float q = code(x[i]);
        const Float wq = w[i] * q;
        codes[i] = q;
        sums.q += wq;
        sums.qq += wq * q;
        sums.qx += wq * x[i];
    }
    return sums;
}

template <Penalty penalty, int n>
BITLATHE_INLINE Float affine_error(const Floats<n>& x, const Floats<n>& w, const Floats<n>& codes,
                                   Float scale, Float minimum) {
    Float error = 0.0F;
    BITLATHE_FOR(i, n) {
        const Float miss = scale * codes[i] + minimum - x[i];
        error += w[i] * (penalty == Penalty::absolute ? abs(miss) : miss * miss);
    }
    return error;
}

/// Each trial rounds the weights, then solves for the scale and minimum by weighted least squares. A better
/// minimum becomes the origin of the trials after it.
template <int top, Penalty penalty, int n>
BITLATHE_ROUTINE AffineFit<top> fit_affine(const Floats<n>& x, const Floats<n>& w, AffineSweep sweep) {
    const Range range = range_of(x);
    // Starting from -0 keeps the sign of a sum of zeros.
    Float sum_w = -0.0F;
    Float sum_wx = -0.0F;
    BITLATHE_FOR(i, n) {
        sum_w += w[i];
        sum_wx += w[i] * x[i];
    }

    Float minimum = select(range.lowest > 0.0F, 0.0F, range.lowest);
    const Mask varies = range.highest > minimum;
    AffineRule<top> best_rule{select(varies, static_cast<float>(top) / (range.highest - minimum), 0.0F),
                              minimum};
    Float scale = select(varies, 1.0F / best_rule.inverse, 0.0F);
    Floats<n> codes;
    BITLATHE_FOR(i, n) {
        codes[i] = best_rule.code(x[i]);
    }
    Float least_error = affine_error<penalty>(x, w, codes, scale, minimum);

    BITLATHE_NO_UNROLL
    for (int trial = 0; trial < sweep.trials; ++trial) {
        const float span = sweep.first + sweep.step * static_cast<float>(trial) + static_cast<float>(top);
        const AffineRule<top> rule{span / (range.highest - minimum), minimum};
        const Float reach = abs(rule.inverse) * (abs(range.highest - minimum) + abs(range.lowest - minimum));
        const AffineSums sums =
            any(varies && !(reach < rounding_range))
                ? assign_codes(x, w, codes, [&](Float weight) { return rule.code(weight); })
                : assign_codes(x, w, codes, [&](Float weight) { return rule.code_without_wrapping(weight); });

        const Float determinant = sum_w * sums.qq - sums.q * sums.q;
        const Float free_minimum = (sums.qq * sum_wx - sums.q * sums.qx) / determinant;
        const Mask pinned = free_minimum > 0.0F;
        const Float trial_minimum = select(pinned, 0.0F, free_minimum);
        Float trial_scale = (sum_w * sums.qx - sum_wx * sums.q) / determinant;
        if (any(pinned)) {
            trial_scale = select(pinned, sums.qx / sums.qq, trial_scale);
        }

        const Float error = affine_error<penalty>(x, w, codes, trial_scale, trial_minimum);
        const Mask better = varies && determinant > 0.0F && error < least_error;
        least_error = select(better, error, least_error);
        scale = select(better, trial_scale, scale);
        minimum = select(better, trial_minimum, minimum);
        best_rule = {select(better, rule.inverse, best_rule.inverse),
                     select(better, rule.origin, best_rule.origin)};
    }
    return {scale, -minimum, sum_w, best_rule};
}

} // namespace bitlathe::BITLATHE_TARGET
