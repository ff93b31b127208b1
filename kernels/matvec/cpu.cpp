// The matrix-vector kernels of one instruction set. Each lane takes a row, so the activations are the same in
// all lanes and no sum crosses them.

#include "all_formats.hpp"
#include "kernels/cpu/transpose.hpp"
#include "kernels/matvec/part_product.hpp"

#include <cstddef>

namespace bitlathe::BITLATHE_TARGET {
namespace {

/// The same segment of each lane's row. In their matrix the rows are often a power of two apart, and would
/// evict one another from the cache. The copy also lets a load run past the end of a row.
template <class Format>
class Segments {
public:
    /// Idle lanes repeat the last row. Returns the number of blocks.
    BITLATHE_INLINE int copy(const ProductJob& job, std::size_t first_row, std::size_t first_byte) {
        const std::size_t left = job.row_bytes - first_byte;
        const std::size_t size = left < segment_bytes ? left : segment_bytes;
        for (std::size_t lane = 0; lane < lane_count; ++lane) {
            const std::size_t row = first_row + lane < job.rows ? first_row + lane : job.rows - 1;
            std::memcpy(bytes_[lane], job.matrix + row * job.row_bytes + first_byte, size);
            // These complete the last part of a row of floats.
            std::memset(bytes_[lane] + size, 0, padding);
        }
        return static_cast<int>((size + Format::block_bytes - 1) / Format::block_bytes);
    }

    /// Chooses the block that word() reads.
    BITLATHE_INLINE void load(int block) {
        BITLATHE_NO_UNROLL
        for (int i = 0; i < word_count; i += 4) {
            const Floats<4> four =
                load_four([&](int lane) { return bytes_[lane] + block * Format::block_bytes + 4 * i; });
            BITLATHE_FOR(j, 4) {
                words_[i + j] = to_bits(four[j]);
            }
        }
    }

    BITLATHE_INLINE Int word(int index) const { return words_[index]; }
    BITLATHE_INLINE const std::int32_t* grid() const { return Format::Grid::points(); }

private:
    static constexpr std::size_t segment_bytes = SegmentOf<Format>::bytes;
    static constexpr std::size_t padding = 32;
    static constexpr int word_count = (Format::block_bytes + 15) / 16 * 4;

    alignas(64) std::uint8_t bytes_[lane_count][(segment_bytes + padding + 63) / 64 * 64];
    Ints<word_count> words_;
};

using Strands = Array<Floats<product_strands>, most_product_columns>;

/// `activations` are the segment's, in the first column.
template <class Format>
BITLATHE_INLINE void add_segment(const ProductJob& job, Segments<Format>& rows, int blocks,
                                 const Q8_1Block* activations, Strands& strands) {
    for (int block = 0; block < blocks; ++block) {
        rows.load(block);
        BITLATHE_NO_UNROLL
        for (int part = 0; part < Format::parts; ++part) {
            const auto levels = Format::unpack(rows, part);
            const int strand = block * Format::parts + part;
            const int first = strand * Format::part_size;
            for (int column = 0; column < job.columns; ++column) {
                strands[column][strand] +=
                    multiply_levels(levels, activations[column * job.column_blocks + first / Q8_1Block::size],
                                    first % Q8_1Block::size);
            }
        }
    }
}

template <class Format>
BITLATHE_INLINE void add_segment(const ProductJob& job, Segments<FloatBlock<Format>>& rows, int blocks,
                                 const Q8_1Block* activations, Strands& strands) {
    using Block = FloatBlock<Format>;
    constexpr int parts_per_scale = Q8_1Block::size / Block::part_size;
    for (int first = 0; first < blocks; first += parts_per_scale, ++activations) {
        alignas(64) float codes[most_product_columns][Q8_1Block::size];
        Floats<most_product_columns> scales;
        for (int column = 0; column < job.columns; ++column) {
            const Q8_1Block& block = activations[column * job.column_blocks];
            const auto* bytes = reinterpret_cast<const unsigned char*>(block.quads);
            for (int i = 0; i < Q8_1Block::size; ++i) {
                codes[column][i] = static_cast<signed char>(bytes[i]);
            }
            scales[column] = from_half(std::int32_t{block.scale});
        }
        for (int strand = first; strand < first + parts_per_scale && strand < blocks; ++strand) {
            rows.load(strand);
            const Floats<Block::part_size> weights = Block::unpack(rows);
            for (int column = 0; column < job.columns; ++column) {
                strands[column][strand] += Block::multiply(
                    weights, codes[column] + (strand - first) * Block::part_size, scales[column]);
            }
        }
    }
}

BITLATHE_ROUTINE void clear(const ProductJob& job, Strands& strands) {
    for (int column = 0; column < job.columns; ++column) {
        BITLATHE_FOR(strand, product_strands) {
            strands[column][strand] = 0.0F;
        }
    }
}

BITLATHE_ROUTINE void fold_and_store(const ProductJob& job, std::size_t first_row, Strands& strands) {
    for (int column = 0; column < job.columns; ++column) {
        for (int half = product_strands / 2; half > 0; half /= 2) {
            for (int strand = 0; strand < half; ++strand) {
                strands[column][strand] += strands[column][strand + half];
            }
        }
        float outputs[lane_count];
        std::memcpy(outputs, &strands[column][0], sizeof outputs);
        for (std::size_t lane = 0; lane < lane_count && first_row + lane < job.rows; ++lane) {
            job.outputs[(first_row + lane) * job.columns + column] = outputs[lane];
        }
    }
}

template <class Format>
void multiply_rows(const ProductJob& job) {
    if constexpr (StoresFloats<Format>) {
        multiply_rows<FloatBlock<Format>>(job);
    } else {
        using Segment = SegmentOf<Format>;
        Segments<Format> rows;
        Strands strands;
        for (std::size_t first_row = 0; first_row < job.rows; first_row += lane_count) {
            clear(job, strands);
            for (std::size_t segment = 0; segment * Segment::bytes < job.row_bytes; ++segment) {
                const int blocks = rows.copy(job, first_row, segment * Segment::bytes);
                add_segment(job, rows, blocks, job.activations + segment * Segment::activation_blocks,
                            strands);
            }
            fold_and_store(job, first_row, strands);
        }
    }
}

} // namespace

void multiply(Type type, const ProductJob& job) {
    switch (type) {
#define FORMAT(name, ...)                                                                                    \
    case Type::name:                                                                                         \
        multiply_rows<name>(job);                                                                            \
        break;
#define OPAQUE(...)
#include "kernels/formats.def"
    default:
        break;
    }
}

} // namespace bitlathe::BITLATHE_TARGET
