#pragma once

// What the IQ1, IQ2 and IQ3 searches share: from a group's levels to a point of the grid.

#include "kernels/codebooks/grids.hpp"
#include "kernels/jobs.hpp"
#include "kernels/search/nearest_point.hpp"

#ifdef BITLATHE_VECTORS
#include "kernels/cpu/nearest_in_long_list.hpp"
#include "kernels/cpu/nearest_in_short_lists.hpp"
#endif

#include <type_traits>

namespace bitlathe::BITLATHE_TARGET {

template <class Grid, int spacing, int n>
#ifdef BITLATHE_VECTORS
using NeighbourSearch =
    std::conditional_t<Grid::dimensions == 8, NearestInLongList<spacing, n>, NearestInShortLists<Grid, n>>;
#else
using NeighbourSearch = NearestPoint<Grid, spacing, n>;
#endif

/// Every grid starts with the point whose levels are all 0.
inline constexpr std::int32_t first_point = sign_bit;

/// The number of the cell whose coordinate i is at `level(i)`.
template <class Grid, class Level>
BITLATHE_INLINE Int cell_number(Level level) {
    Float number = level(Grid::dimensions - 1);
    BITLATHE_FOR(i, Grid::dimensions - 1) {
        number =
            exact_multiply_add(number, static_cast<float>(Grid::levels), level(Grid::dimensions - 2 - i));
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
