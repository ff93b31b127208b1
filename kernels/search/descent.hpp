#pragma once

// Fits weight = scale * code by coordinate descent: after rounding, each code in turn moves to where it suits
// the scale of the others. It finds Q3_K's codes without importance, the sub-scales of the affine K types,
// and IQ2_XXS's first scale.

#include "kernels/search/rounding.hpp"
#include "kernels/search/statistics.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <int n>
struct ScaledCodes {
    Float scale;
    Ints<n> codes;
};

/// Codes from -half to half - 1.
template <int half>
struct SignedCodes {
    static BITLATHE_INLINE Int round(Float value) { return clamp(nearest_int(value), -half, half - 1); }
    static BITLATHE_INLINE Int keep(Int code) { return code; }
    static BITLATHE_INLINE Mask may_move(const ScaleSums& others, const ScaleSums& moved) {
        return others.qx > 0.0F && moved.qq > 0.0F;
    }
};

/// Codes up to `top`. ggml keeps them in bytes and has no lower bound, so a negative code wraps around.
template <int top>
struct ByteCodes {
    static BITLATHE_INLINE Int round(Float value) { return at_most(nearest_int(value), top); }
    static BITLATHE_INLINE Int keep(Int code) { return code & 0xff; }
    static BITLATHE_INLINE Mask may_move(const ScaleSums& others, const ScaleSums& /*moved*/) {
        return others.qx > 0.0F && others.qq > 0.0F;
    }
};

template <class Codes, int n>
BITLATHE_INLINE ScaledCodes<n> descend(const Floats<n>& x, const Floats<n>& w, Float inverse) {
    Ints<n> codes;
    ScaleSums sums;
    BITLATHE_FOR(i, n) {
        const Int code = Codes::round(inverse * x[i]);
        codes[i] = Codes::keep(code);
        sums.add_weight_first(w[i], to_float(code), x[i]);
    }

    constexpr int most_passes = 5;
    bool moving = true;
    BITLATHE_NO_UNROLL
    for (int pass = 0; pass < most_passes && moving; ++pass) {
        moving = false;
        BITLATHE_FOR(i, n) {
            const Float q = to_float(codes[i]);
            const ScaleSums others{sums.qx - w[i] * x[i] * q, sums.qq - w[i] * q * q};
            const Int code = Codes::round(x[i] * others.qq / others.qx);
            ScaleSums moved = others;
            moved.add_weight_first(w[i], to_float(code), x[i]);
            const Mask moves = Codes::may_move(others, moved) && code != codes[i] &&
                               moved.qx * moved.qx * sums.qq > sums.qx * sums.qx * moved.qq;
            // Moves are rare, and the branch lets the next code start without waiting for this one.
            if (any(moves)) {
                codes[i] = select(moves, Codes::keep(code), codes[i]);
                sums = {select(moves, moved.qx, sums.qx), select(moves, moved.qq, sums.qq)};
                moving = true;
            }
        }
    }
    return {select(sums.qq > 0.0F, sums.scale(), 0.0F), codes};
}

template <int n>
BITLATHE_INLINE ScaledCodes<n> zero_where(Mask vanishes, ScaledCodes<n> fit) {
    fit.scale = select(vanishes, 0.0F, fit.scale);
    BITLATHE_FOR(i, n) {
        fit.codes[i] = select(vanishes, 0, fit.codes[i]);
    }
    return fit;
}

/// Gives the codes as they are stored, from 0 up.
template <int half, int n>
BITLATHE_ROUTINE ScaledCodes<n> fit_signed_by_descent(const Floats<n>& x) {
    const Float peak = extreme(x);
    ScaledCodes<n> fit = descend<SignedCodes<half>>(x, squares(x), static_cast<float>(-half) / peak);
    BITLATHE_FOR(i, n) {
        fit.codes[i] += half;
    }
    return zero_where(abs(peak) < vanishing, fit);
}

/// Starts from the best of stretching the largest value over `top` codes, give or take 0.4.
template <int top, int n>
BITLATHE_ROUTINE ScaledCodes<n> fit_unsigned_by_descent(const Floats<n>& x, const Floats<n>& w) {
    const Float peak = largest(x);
    Float best_inverse = 0.0F;
    Float least_error = 0.0F;
    BITLATHE_NO_UNROLL
    for (int trial = 0; trial < 9; ++trial) {
        const int tenths = trial == 0 ? 0 : trial - (trial < 5 ? 5 : 4);
        const Float inverse = (0.1F * static_cast<float>(tenths) + static_cast<float>(top)) / peak;
        const Float scale = 1.0F / inverse;
        // Only the first trial's codes pass through a byte.
        const int kept_bits = trial == 0 ? 0xff : -1;
        const int limit = trial == 0 ? 0xff : top;
        Float error = 0.0F;
        BITLATHE_FOR(i, n) {
            const Float miss =
                x[i] - scale * to_float(at_most(nearest_int(inverse * x[i]) & kept_bits, limit));
            error += w[i] * miss * miss;
        }
        const Mask better = error < least_error;
        best_inverse = trial == 0 ? inverse : select(better, inverse, best_inverse);
        least_error = trial == 0 ? error : select(better, error, least_error);
    }
    return zero_where(peak < vanishing, descend<ByteCodes<top>>(x, w, best_inverse));
}

} // namespace bitlathe::BITLATHE_TARGET
