#pragma once

// Products of packed matrices with Q8_1 activations, as inference computes them.

#include "kernels/cpu/kernels.hpp"
#include "kernels/matvec/job.hpp"

namespace bitlathe {

/// How many blocks hold one column of activations for rows of this length.
[[nodiscard]] constexpr std::size_t activation_blocks(std::size_t row_length) {
    return (row_length + Q8_1Block::size - 1) / Q8_1Block::size;
}

/// Quantizes one column, with ggml's bytes. Zeros fill the last block. The values must be finite, and each
/// block's sum must fit half precision. Throws std::invalid_argument if the sizes disagree.
void quantize_activations(std::span<const float> values, std::span<Q8_1Block> blocks);

/// A matrix times one to eight columns of activations. The bits of an output depend on its row and its column
/// alone: not on the other rows and columns, nor on the device.
struct Product {
    /// Any type with kernels.
    Type type = Type::F32;
    std::size_t rows = 0;
    std::size_t row_length = 0;
    std::span<const std::byte> matrix;

    std::size_t columns = 1;
    /// One column after another.
    std::span<const Q8_1Block> activations;

    /// Receives each row's `columns` outputs together.
    std::span<float> outputs;

    /// Some of the rows, with their outputs.
    [[nodiscard]] Product part(std::size_t first_row, std::size_t count) const;
    /// Throws std::invalid_argument if the sizes disagree or the type has no kernels.
    void check() const;
    [[nodiscard]] ProductJob job() const;
};

namespace cpu {

/// Works on the calling thread. Throws std::invalid_argument as Product::check() does, or if this processor
/// lacks the instruction set.
void multiply(const Product& product, Isa isa = best_isa());

} // namespace cpu
} // namespace bitlathe
