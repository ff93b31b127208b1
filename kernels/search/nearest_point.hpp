#pragma once

// Picks among a cell's neighbours. Each lane walks a list of its own, four candidates at a time.

#include "kernels/codebooks/grids.hpp"
#include "kernels/jobs.hpp"

#ifndef __CUDACC__
#include "kernels/cpu/transpose.hpp"
#endif

namespace bitlathe::BITLATHE_TARGET {

/// Reads each lane's list. A lane whose list has ended reads whatever follows it.
class ListReader {
public:
#ifdef __CUDACC__
    BITLATHE_INLINE ListReader(const std::int32_t* lists, Int start) : list_{lists + start} {}

    BITLATHE_INLINE Ints<4> four_from(int first) const {
        const int4 four = __ldg(reinterpret_cast<const int4*>(list_ + first));
        return {{four.x, four.y, four.z, four.w}};
    }

private:
    const std::int32_t* list_;
#else
    BITLATHE_INLINE ListReader(const std::int32_t* lists, Int start) : lists_{lists} {
        store_adjacent<std::int32_t>(start, starts_);
    }

    BITLATHE_INLINE Ints<4> four_from(int first) const {
        const Floats<4> four = load_four([&](int lane) { return lists_ + first + starts_[lane]; });
        return {{to_bits(four[0]), to_bits(four[1]), to_bits(four[2]), to_bits(four[3])}};
    }

private:
    const std::int32_t* lists_;
    alignas(sizeof(Int)) std::uint32_t starts_[lane_count];
#endif
};

/// 0 for an entry that is a point.
BITLATHE_INLINE Int list_length(Int entry) {
    return at_least(entry, 0) & ((1 << list_length_bits) - 1);
}

BITLATHE_INLINE Float weighted_miss(Float value, Float x, Float w) {
    return w * (value - x) * (value - x);
}

/// The entry if it is a point. Otherwise the first point of its list for which the sum of
/// `error_at(coordinate, point)` is least.
template <class Grid, class Error>
BITLATHE_INLINE Int nearest_listed(const std::int32_t* lists, Int entry, Error error_at) {
    const ListReader reader{lists, at_least(entry, 0) >> list_length_bits};
    Int left = list_length(entry);
    Int best = entry;
    Float least = largest_float;
    for (int first = 0; any(left > 0); first += 4, left = left - 4) {
        const Ints<4> points = reader.four_from(first);
        best = select(best < 0, best, points[0]);
        // A list repeats its first point to fill the last four, so only whole fours need masking.
        const Mask listed = left > 0;
        BITLATHE_FOR(candidate, 4) {
            Float error = error_at(0, points[candidate]);
            BITLATHE_FOR(i, Grid::dimensions - 1) {
                error += error_at(i + 1, points[candidate]);
            }
            best = select(listed && error < least, points[candidate], best);
            least = at_most(error, least);
        }
    }
    return best;
}

/// Holds a part's weights and emphasis, as groups of Grid::dimensions. Level l of a coordinate stands for
/// `scale * (lowest + spacing * l)`.
template <class Grid, int spacing, int n>
class NearestPoint {
public:
    BITLATHE_INLINE NearestPoint(const CodebookView& codebook, const Floats<n>& x, const Floats<n>& w)
        : lists_{codebook.lists}, x_{x}, w_{w} {}

    /// Replaces an entry that names a list with the list's first point of least weighted squared error.
    BITLATHE_INLINE void resolve(int group, Int& entry, Float scale, Float lowest) const {
        // With three levels it is cheaper to choose among their errors than to compute one.
        static_assert(Grid::levels == 3);
        const auto at_level = [&](int i, float level) {
            return error_of(group, i, scale * (lowest + static_cast<float>(spacing) * level));
        };
        entry = nearest_listed<Grid>(lists_, entry, [&](int i, Int point) {
            return select(has_bit(point, 4 * i + 1), at_level(i, 2),
                          select(has_bit(point, 4 * i), at_level(i, 1), at_level(i, 0)));
        });
    }

    /// The same for every group, where the levels stand for the odd numbers.
    BITLATHE_INLINE void resolve_all(Ints<n / Grid::dimensions>& entries, Float scale) const {
        BITLATHE_FOR_GROUP(group, n / Grid::dimensions) {
            if constexpr (Grid::levels == 3) {
                resolve(group, entries[group], scale, 1.0F);
            } else {
                entries[group] = nearest_listed<Grid>(lists_, entries[group], [&](int i, Int point) {
                    return error_of(group, i, scale * odd_value(point, i));
                });
            }
        }
    }

private:
    BITLATHE_INLINE Float error_of(int group, int coordinate, Float value) const {
        const int i = group * Grid::dimensions + coordinate;
        return weighted_miss(value, x_[i], w_[i]);
    }

    const std::int32_t* lists_;
    const Floats<n>& x_;
    const Floats<n>& w_;
};

} // namespace bitlathe::BITLATHE_TARGET
