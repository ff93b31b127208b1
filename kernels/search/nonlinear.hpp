#pragma once

// Fits weight = scale * level, with 16 unevenly spaced levels: IQ4_NL and IQ4_XS.

#include "kernels/search/statistics.hpp"

namespace bitlathe::BITLATHE_TARGET {

BITLATHE_TABLE float nonlinear_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                             1,    13,   25,  38,  53,  69,  89,  113};

/// The midpoints between the levels, as a binary search meets them: entry 2^depth + i follows the answers i.
BITLATHE_TABLE float nonlinear_midpoints[16] = {0,       -4.5F, -57, 45.5F, -93.5F, -28.5F, 19, 79,
                                                -115.5F, -74,   -42, -16,   7,      31.5F,  61, 101};

/// The nearest level's number. A tie goes up, and so does a NaN.
BITLATHE_INLINE Int nonlinear_code(Float value) {
    Int node = select(value < nonlinear_midpoints[1], 2, 3);
    BITLATHE_FOR(depth, 2) {
        node = node + node + select(value < look_up<8>(nonlinear_midpoints, node), 0, 1);
    }
    const Mask below = value < look_up<16>(nonlinear_midpoints, node);
    return node + node - select(below, 16, 15);
}

/// First maps the largest weight to +127, then to each whole number from -134 to -120.
template <int n>
BITLATHE_ROUTINE Float fit_nonlinear(const Floats<n>& x, const Floats<n>& w) {
    const Float peak = extreme(x);
    BestScale best{0.0F, 0.0F};
    BITLATHE_NO_UNROLL
    for (int trial = 0; trial < 16; ++trial) {
        const Float inverse = trial == 0 ? 1.0F / (peak / 127.0F) : static_cast<float>(trial - 135) / peak;
        ScaleSums sums;
        BITLATHE_FOR(i, n) {
            sums.add_code_first(w[i], look_up<16>(nonlinear_levels, nonlinear_code(inverse * x[i])), x[i]);
        }
        if (trial == 0) {
            best.scale = select(sums.qq > 0.0F, sums.scale(), 0.0F);
            best.gain = best.scale * sums.qx;
        } else {
            best.take(sums.beats(best.gain), sums);
        }
    }
    return select(abs(peak) < vanishing, 0.0F, best.scale);
}

} // namespace bitlathe::BITLATHE_TARGET
