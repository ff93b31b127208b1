#pragma once

// Fits weight = scale * (level - 1 ± 1/8), with three levels: IQ1_S and IQ1_M. Sorting the weights makes the
// levels three ranges, so the search tries every pair of boundaries, then moves each group onto the grid.

#include "kernels/search/grid.hpp"
#include "kernels/search/statistics.hpp"

namespace bitlathe::BITLATHE_TARGET {

inline constexpr float level_shift = 0.125F;

/// The value of the lowest level.
BITLATHE_INLINE Float lowest_level(Mask shifted_down) {
    return select(shifted_down, -1 - level_shift, -1 + level_shift);
}

/// Each weight's place in a stable sort.
template <int n>
BITLATHE_INLINE Ints<n> ranks_of(const Floats<n>& x) {
    Ints<n> ranks;
    BITLATHE_FOR(i, n) {
        ranks[i] = 0;
    }
    BITLATHE_FOR_GROUP(i, n) {
        BITLATHE_FOR(later, n) {
            if (later > i) {
                const Int overtakes = select(x[later] < x[i], 1, 0);
                ranks[i] += overtakes;
                ranks[later] += 1 - overtakes;
            }
        }
    }
    return ranks;
}

/// The best division so far. Of the weights in order, `middle` are at level 0 and those from `high` at
/// level 2.
struct Division {
    BestScale best{0.0F, -largest_float};
    /// `middle << 16 | high << 8 | shifts`, or -1. Bit g of the shifts moves the levels of group g down.
    Int choice = -1;

    BITLATHE_INLINE void consider(const ScaleSums& sums, int middle, int high, int shifts) {
        const Mask better = sums.beats(best.gain);
        if (any(better)) {
            best.take(better, sums);
            choice = select(better, middle << 16 | high << 8 | shifts, choice);
        }
    }
};

/// All groups shift the same way, so each range's sums are a difference of running totals.
template <int n>
BITLATHE_INLINE Division divide_with_one_shift(const Floats<n>& x, const Floats<n>& w, const Ints<n>& ranks) {
    Floats<n + 1> wx_before;
    Floats<n + 1> w_before;
    wx_before[0] = w_before[0] = 0.0F;
    BITLATHE_FOR_GROUP(i, n) {
        scatter(&wx_before[1], ranks[i], w[i] * x[i]);
        scatter(&w_before[1], ranks[i], w[i]);
    }
    BITLATHE_FOR(i, n) {
        wx_before[i + 1] = wx_before[i] + wx_before[i + 1];
        w_before[i + 1] = w_before[i] + w_before[i + 1];
    }

    Division division;
    BITLATHE_NO_UNROLL
    for (int middle = 0; middle <= n; ++middle) {
        BITLATHE_NO_UNROLL
        for (int high = middle; high <= n; ++high) {
            BITLATHE_FOR(down, 2) {
                const float q1 = down != 0 ? -level_shift : level_shift;
                const float q0 = q1 - 1;
                const float q2 = q1 + 1;
                const ScaleSums sums{wx_before[middle] * q0 + (wx_before[high] - wx_before[middle]) * q1 +
                                         (wx_before[n] - wx_before[high]) * q2,
                                     w_before[middle] * q0 * q0 +
                                         (w_before[high] - w_before[middle]) * level_shift * level_shift +
                                         (w_before[n] - w_before[high]) * q2 * q2};
                division.consider(sums, middle, high, down != 0 ? 0xff : 0);
            }
        }
    }
    return division;
}

/// The sums of two groups under the four ways to shift them: neither down, the second, the first, both.
struct ShiftSums {
    Array<ScaleSums, 4> ways;

    BITLATHE_INLINE void add(Float w, Float x, Mask in_second_group, int level) {
        const float up = static_cast<float>(level - 1) + level_shift;
        const float down = static_cast<float>(level - 1) - level_shift;
        const ScaleSums if_up{w * up * x, w * up * up};
        const ScaleSums if_down{w * down * x, w * down * down};
        BITLATHE_FOR(way, 4) {
            const ScaleSums& first = way < 2 ? if_up : if_down;
            const ScaleSums& second = way % 2 == 0 ? if_up : if_down;
            ways[way].qx += way % 3 == 0 ? first.qx : select(in_second_group, second.qx, first.qx);
            ways[way].qq += way % 3 == 0 ? first.qq : select(in_second_group, second.qq, first.qq);
        }
    }
};

/// Each of two groups shifts its own way. ggml adds the weights one by one, in sorted order, so only the sums
/// before a boundary can be carried from one division to the next.
BITLATHE_INLINE Division divide_with_two_shifts(const Floats<16>& x, const Floats<16>& w,
                                                const Ints<16>& ranks) {
    Floats<16> sorted_x;
    Floats<16> sorted_w;
    Floats<16> sorted_group;
    BITLATHE_FOR_GROUP(i, 16) {
        scatter(&sorted_x[0], ranks[i], x[i]);
        scatter(&sorted_w[0], ranks[i], w[i]);
        scatter(&sorted_group[0], ranks[i], i < 8 ? 0.0F : 1.0F);
    }
    const auto add = [&](ShiftSums& sums, int rank, int level) {
        sums.add(sorted_w[rank], sorted_x[rank], sorted_group[rank] > 0.0F, level);
    };

    Division division;
    ShiftSums before_middle;
    BITLATHE_NO_UNROLL
    for (int middle = 0; middle <= 16; ++middle) {
        ShiftSums before_high = before_middle;
        BITLATHE_NO_UNROLL
        for (int high = middle; high <= 16; ++high) {
            ShiftSums all = before_high;
            BITLATHE_NO_UNROLL
            for (int rank = high; rank < 16; ++rank) {
                add(all, rank, 2);
            }
            BITLATHE_FOR(way, 4) {
                division.consider(all.ways[way], middle, high, way >> 1 | (way & 1) << 1);
            }
            if (high < 16) {
                add(before_high, high, 1);
            }
        }
        if (middle < 16) {
            add(before_middle, middle, 0);
        }
    }
    return division;
}

template <int groups>
struct ThreeWayFit {
    Float scale;
    Ints<groups> points;
    /// Bit g moves the levels of group g down.
    Int shifts;
};

/// Adds a part's weights to the sums for its points, with each level multiplied by `factor`.
template <int n>
BITLATHE_INLINE ScaleSums add_points(ScaleSums sums, const ThreeWayFit<n / 8>& fit, Float factor,
                                     const Floats<n>& x, const Floats<n>& w) {
    BITLATHE_FOR_GROUP(group, n / 8) {
        const Float lowest = lowest_level(has_bit(fit.shifts, group));
        BITLATHE_FOR(i, 8) {
            const Float q = (lowest + level_as_float(fit.points[group], i)) * factor;
            sums.add_code_first(w[8 * group + i], q, x[8 * group + i]);
        }
    }
    return sums;
}

/// A part of 32 weights has one shift, and a part of 16 has two. One whose weights are all below `smallest`
/// gets scale 0.
template <int n>
BITLATHE_ROUTINE ThreeWayFit<n / 8> fit_three_way(const CodebookView& codebook, const Floats<n>& x,
                                                  const Floats<n>& w, float smallest) {
    const Ints<n> ranks = ranks_of(x);
    Division division;
    if constexpr (n == 16) {
        division = divide_with_two_shifts(x, w, ranks);
    } else {
        division = divide_with_one_shift(x, w, ranks);
    }
    const Mask vanishes = largest_magnitude(x) < smallest || division.choice < 0;
    const Mask mirrored = division.best.scale < 0.0F;
    const Int middle = division.choice >> 16;
    const Int high = (division.choice >> 8) & 0xff;

    ThreeWayFit<n / 8> fit;
    fit.scale = abs(division.best.scale);
    fit.shifts = select(vanishes, 0, select(mirrored, ~division.choice, division.choice) & 0xff);
    const NeighbourSearch<Iq1Grid, 1, n> nearest{codebook, x, w};
    Int all_entries = -1;
    BITLATHE_FOR_GROUP(group, n / 8) {
        const Int cell = cell_number<Iq1Grid>([&](int i) {
            const Int rank = ranks[8 * group + i];
            const Float level = select(rank < middle, 0.0F, select(rank < high, 1.0F, 2.0F));
            return select(mirrored, 2.0F - level, level);
        });
        fit.points[group] = select(vanishes, first_point, gather(codebook.cells, cell));
        all_entries = all_entries & fit.points[group];
        nearest.resolve(group, fit.points[group], fit.scale, lowest_level(has_bit(fit.shifts, group)));
    }

    const ScaleSums sums = add_points({}, fit, 1.0F, x, w);
    const Mask refits = !is_point(all_entries) && sums.qx > 0.0F && sums.qq > 0.0F;
    fit.scale = select(vanishes, 0.0F, select(refits, sums.scale(), fit.scale));
    return fit;
}

} // namespace bitlathe::BITLATHE_TARGET
