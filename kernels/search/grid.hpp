#pragma once

// What the IQ1, IQ2 and IQ3 searches share: from a group's levels to a point of the grid.

#include "kernels/codebooks/grids.hpp"
#include "kernels/jobs.hpp"

#ifdef BITLATHE_VECTORS
#include "kernels/cpu/nearest_point.hpp"
#else
#include "kernels/search/nearest_point.hpp"
#endif

namespace bitlathe::BITLATHE_TARGET {

/// Every grid starts with the point whose levels are all 0.
inline constexpr std::int32_t first_point = sign_bit;

/// The number of the cell whose coordinate i is at `level(i)`.
template <class Grid, class Level>
BITLATHE_INLINE Int cell_number(Level level) {
    Float number = level(Grid::dimensions - 1);
    BITLATHE_FOR(i, Grid::dimensions - 1) {
        number = exact_multiply_add(number, static_cast<float>(Grid::levels), level(Grid::dimensions - 2 - i));
    }
    return truncate(number);
}

/// Whether an entry of the codebook's cells is a point, and not a list of neighbours.
BITLATHE_INLINE Mask is_point(Int entry) {
    return entry < 0;
}

template <class Grid>
BITLATHE_INLINE Int index_of(const CodebookView& codebook, Int point) {
    return gather(codebook.indices, cell_number<Grid>([&](int i) { return level_as_float(point, i); }));
}

} // namespace bitlathe::BITLATHE_TARGET
