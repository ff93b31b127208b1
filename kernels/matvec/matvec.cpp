#include "kernels/matvec/matvec.hpp"

#include "kernels/cpu/target.hpp"
#include "kernels/search/rounding.hpp"

#include <stdexcept>

namespace bitlathe {
namespace {

/// Written so that compilers vectorise it.
Q8_1Block quantize_block(const std::array<float, Q8_1Block::size>& values) {
    std::int32_t peak_bits = 0;
    for (const float value : values) {
        peak_bits = scalar::at_least(scalar::to_bits(scalar::abs(value)), peak_bits);
    }
    const float scale = scalar::from_bits(peak_bits) / 127;
    const scalar::Reciprocal inverse{scale};

    std::array<std::int8_t, Q8_1Block::size> codes{};
    int total = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const int code = scalar::round_away(values[i] * inverse.value);
        codes[i] = static_cast<std::int8_t>(code);
        total += code;
    }
    Q8_1Block block{static_cast<std::uint16_t>(scalar::to_half(scale)),
                    static_cast<std::uint16_t>(scalar::to_half(static_cast<float>(total) * scale))};
    std::memcpy(block.quads, codes.data(), sizeof codes);
    return block;
}

} // namespace

void quantize_activations(std::span<const float> values, std::span<Q8_1Block> blocks) {
    if (blocks.size() != activation_blocks(values.size())) {
        throw std::invalid_argument{"the activations and their blocks differ in number"};
    }
    for (Q8_1Block& block : blocks) {
        const std::size_t count = std::min<std::size_t>(values.size(), Q8_1Block::size);
        std::array<float, Q8_1Block::size> padded{};
        std::ranges::copy(values.first(count), padded.begin());
        block = quantize_block(padded);
        values = values.subspan(count);
    }
}

Product Product::part(std::size_t first_row, std::size_t count) const {
    const std::size_t row_bytes = info(type).bytes(row_length);
    Product result = *this;
    result.rows = count;
    result.matrix = matrix.subspan(first_row * row_bytes, count * row_bytes);
    result.outputs = outputs.subspan(first_row * columns, count * columns);
    return result;
}

void Product::check() const {
    const TypeInfo& format = info(type);
    if (!format.has_kernels || !format.fits(row_length) || matrix.size() != format.bytes(rows * row_length)) {
        throw std::invalid_argument{"the matrix is not whole rows of a type with kernels"};
    }
    if (columns < 1 || columns > most_product_columns ||
        activations.size() != columns * activation_blocks(row_length) || outputs.size() != rows * columns) {
        throw std::invalid_argument{"the activations and the outputs are not 1 to 8 columns for the matrix"};
    }
}

ProductJob Product::job() const {
    return {.matrix = reinterpret_cast<const std::uint8_t*>(matrix.data()),
            .activations = activations.data(),
            .outputs = outputs.data(),
            .rows = rows,
            .row_bytes = info(type).bytes(row_length),
            .column_blocks = activation_blocks(row_length),
            .columns = static_cast<int>(columns)};
}

void cpu::multiply(const Product& product, Isa isa) {
    product.check();
    kernels_of(isa).multiply(product.type, product.job());
}

} // namespace bitlathe
