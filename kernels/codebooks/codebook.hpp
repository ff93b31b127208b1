#pragma once

#include "kernels/jobs.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace bitlathe {

/// The tables that find a point of an IQ grid for a few rounded weights. Their levels, read as the digits of
/// a number with the last coordinate highest, name a cell.
///
/// - `cells` holds the point itself with its sign bit set, if the grid has it. Otherwise it holds the start
///   and length of the cell's list, packed as jobs.hpp says.
/// - `pruned_cells` is the same, with shorter lists for weights that really lie inside the cell. A neighbour
///   cannot win if another is between it and the cell in every coordinate: that one comes earlier, and its
///   error is no larger under any emphasis, even after rounding. Most neighbours are like that.
/// - `indices` holds the point's number in the grid.
/// - `halves` goes by a point's number. It holds the cells of its first and second halves, in 16 bits each.
/// - `lists` holds the nearest points, with sign bits set, by distance and then by number. Each list starts
///   on a multiple of list_padding, and repeats its first point up to the next. There is room to read past
///   the last list by the length of any other.
class Codebook {
public:
    Codebook(std::span<const std::int32_t> points, int dimensions, int levels, int shells);
    Codebook(const Codebook&) = delete;
    Codebook& operator=(const Codebook&) = delete;

    /// All the tables, as one piece of memory.
    [[nodiscard]] std::span<const std::int32_t> words() const { return words_; }

    /// The tables, in a copy of words() that starts at `base`.
    [[nodiscard]] CodebookView view_at(const std::int32_t* base) const;
    [[nodiscard]] CodebookView view() const { return view_at(words_.data()); }

private:
    std::size_t cell_count_ = 1;
    std::vector<std::int32_t> storage_;
    std::span<std::int32_t> words_;
};

} // namespace bitlathe
