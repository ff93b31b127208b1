#pragma once

// The arguments of the matrix-vector kernels, on every target.

#include <cstdint>

namespace bitlathe {

/// 32 activations in 36 bytes: activation = scale * code.
struct Q8_1Block { // NOLINT(readability-identifier-naming): the type's name in ggml
    static constexpr int size = 32;

    /// These two are in half precision. `sum` is that of the activations.
    std::uint16_t scale;
    std::uint16_t sum;
    /// The codes, from -127 to 127, as signed bytes.
    std::int32_t quads[size / 4];
};
static_assert(sizeof(Q8_1Block) == 36);

inline constexpr int most_product_columns = 8;

/// A row's parts are summed in this many strands, part p in strand p % product_strands. Then the upper half
/// of the strands is added to the lower half until one is left.
inline constexpr int product_strands = 32;

/// On a GPU the matrix must start at a multiple of 16 bytes, and be followed by this many that can be read.
inline constexpr int matrix_overrun = 32;

/// For CUDA the pointers are device addresses. The module "matvec" has `multiply_<type>(ProductJob, first)`,
/// which counts in rows.
struct ProductJob {
    const std::uint8_t* matrix = nullptr;
    const Q8_1Block* activations = nullptr;
    float* outputs = nullptr;
    std::uint64_t rows = 0;
    std::uint64_t row_bytes = 0;
    /// The blocks in each column of activations.
    std::uint64_t column_blocks = 0;
    int columns = 0;
};

} // namespace bitlathe
