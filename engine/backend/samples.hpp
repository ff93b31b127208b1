#pragma once

// Generated weights for self-tests and benchmarks. They use no library function that could round
// differently elsewhere, so a seed gives the same bits on every machine.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace bitlathe {

enum class RowKind {
    normal,
    heavy_tailed, ///< like trained weights, and rounded to BF16 as they often are
    one_outlier,
    constant,
    zero,
    positive,
    negative,
    sparse,       ///< with runs of zeros, of both signs, as long as a part
    few_values,   ///< on a coarse lattice, so that roundings and comparisons tie
    mixed_scales, ///< with parts that differ by many orders of magnitude
    tiny,         ///< down to subnormal floats
    large,        ///< up to the limits of half precision
};

inline constexpr std::array all_row_kinds{RowKind::normal,       RowKind::heavy_tailed, RowKind::one_outlier,
                                          RowKind::constant,     RowKind::zero,         RowKind::positive,
                                          RowKind::negative,     RowKind::sparse,       RowKind::few_values,
                                          RowKind::mixed_scales, RowKind::tiny,         RowKind::large};

enum class ImportanceKind {
    none,
    mild,
    extreme, ///< over sixteen orders of magnitude, with zeros
};

[[nodiscard]] std::vector<float> sample_rows(RowKind kind, std::size_t rows, std::size_t row_length,
                                             std::uint64_t seed);

/// Takes each kind in turn.
[[nodiscard]] std::vector<float> sample_mixed_rows(std::size_t rows, std::size_t row_length,
                                                   std::uint64_t seed);

[[nodiscard]] std::vector<float> sample_importance(ImportanceKind kind, std::size_t row_length,
                                                   std::uint64_t seed);

} // namespace bitlathe
