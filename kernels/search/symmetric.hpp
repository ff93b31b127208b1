#pragma once

// Fits weight = scale * code, with codes from -half to half - 1: Q4_0, Q5_0, Q3_K and Q6_K. The weight of the
// largest magnitude goes to the negative end, which has one code more.

#include "kernels/search/rounding.hpp"
#include "kernels/search/statistics.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <int half>
struct SymmetricFit {
    Float scale;
    /// What the weights are multiplied by to give the best codes. It is 0 for a part that vanishes.
    Float inverse;

    /// The codes as they are stored, from 0 up.
    template <int n>
    BITLATHE_INLINE Ints<n> stored_codes(const Floats<n>& x) const {
        Ints<n> codes;
        BITLATHE_FOR(i, n) {
            codes[i] = select(inverse == 0.0F, 0, clamp(nearest_int(inverse * x[i]), -half, half - 1) + half);
        }
        return codes;
    }
};

/// Stretches the largest weight over `half` codes, then over up to 0.9 more or fewer, in tenths.
template <int half, int n>
BITLATHE_ROUTINE SymmetricFit<half> fit_symmetric(const Floats<n>& x, const Floats<n>& w) {
    const Float peak = extreme(x);
    Floats<n> wx;
    BITLATHE_FOR(i, n) {
        wx[i] = w[i] * x[i];
    }

    BestScale best{0.0F, 0.0F};
    Float best_inverse = 0.0F;
    BITLATHE_NO_UNROLL
    for (int trial = 0; trial < 19; ++trial) {
        const int tenths = trial == 0 ? 0 : trial - (trial < 10 ? 10 : 9);
        const Float inverse = -(static_cast<float>(half) + 0.1F * static_cast<float>(tenths)) / peak;
        ScaleSums sums;
        BITLATHE_FOR(i, n) {
            const Float q = round_within(inverse * x[i], -half, half - 1);
            sums.qx += wx[i] * q;
            sums.qq += w[i] * q * q;
        }
        if (trial == 0) {
            best.scale = select(sums.qq == 0.0F, 0.0F, sums.scale());
            best.gain = best.scale * sums.qx;
            best_inverse = inverse;
        } else {
            const Mask better = sums.beats(best.gain);
            best.take(better, sums);
            best_inverse = select(better, inverse, best_inverse);
        }
    }
    const Mask vanishes = abs(peak) < vanishing;
    return {select(vanishes, 0.0F, best.scale), select(vanishes, 0.0F, best_inverse)};
}

} // namespace bitlathe::BITLATHE_TARGET
