#pragma once

// Picks among a cell's neighbours, for one lane. cpu/nearest_point.hpp does the same with vectors.

#include "kernels/codebooks/grids.hpp"
#include "kernels/jobs.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// Holds a part's weights and emphasis, as groups of Grid::dimensions. Level l of a coordinate stands for
/// `scale * (lowest + spacing * l)`.
template <class Grid, int spacing, int n>
class NearestPoint {
public:
    BITLATHE_INLINE NearestPoint(const CodebookView& codebook, const Floats<n>& x, const Floats<n>& w)
        : lists_{codebook.lists}, x_{x}, w_{w} {}

    /// Replaces an entry that names a list with the list's first point of least weighted squared error.
    BITLATHE_INLINE void resolve(int group, Int& entry, Float scale, Float lowest) const {
        if (entry < 0) {
            return;
        }
        const std::int32_t* list = lists_ + (entry >> list_length_bits);
        const int length = entry & ((1 << list_length_bits) - 1);
        const Errors errors{*this, group, scale, lowest};
        Float least = largest_float;
        entry = list[0];
        BITLATHE_NO_UNROLL
        for (int candidate = 0; candidate < length; ++candidate) {
            const Int point = list[candidate];
            Float error = errors.at(0, point);
            BITLATHE_FOR(i, Grid::dimensions - 1) {
                error += errors.at(i + 1, point);
            }
            entry = select(error < least, point, entry);
            least = at_most(error, least);
        }
    }

    /// The same, where the lowest level stands for 1.
    BITLATHE_INLINE void resolve(int group, Int& entry, Float scale) const { resolve(group, entry, scale, 1.0F); }

private:
    /// A coordinate's error at each level. With three levels it is cheaper to choose than to compute.
    struct Errors {
        const NearestPoint& part;
        int first;
        Float scale;
        Float lowest;

        BITLATHE_INLINE Errors(const NearestPoint& of, int group, Float by, Float from)
            : part{of}, first{group * Grid::dimensions}, scale{by}, lowest{from} {}

        BITLATHE_INLINE Float of_level(int i, Float level) const {
            const Float miss = scale * exact_multiply_add(level, static_cast<float>(spacing), lowest) - part.x_[first + i];
            return part.w_[first + i] * miss * miss;
        }

        BITLATHE_INLINE Float at(int i, Int point) const {
            if constexpr (Grid::levels == 3) {
                return select(has_bit(point, 4 * i + 1), of_level(i, 2.0F),
                              select(has_bit(point, 4 * i), of_level(i, 1.0F), of_level(i, 0.0F)));
            } else {
                return of_level(i, level_as_float(point, i));
            }
        }
    };

    const std::int32_t* lists_;
    const Floats<n>& x_;
    const Floats<n>& w_;
};

} // namespace bitlathe::BITLATHE_TARGET
