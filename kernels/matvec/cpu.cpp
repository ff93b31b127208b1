// The matrix-vector kernels of one instruction set. Each lane takes a row, so the activations are the same in
// all lanes and no sum crosses them.

#include "all_formats.hpp"
#include "kernels/cpu/transpose.hpp"
#include "kernels/matvec/part_product.hpp"

#include <cstddef>
#include <type_traits>

// For inner loops that all formats share. A sanitizer is slow to instrument a copy for each.
#ifdef __SANITIZE_ADDRESS__
#define BITLATHE_SHARED_LOOP BITLATHE_ROUTINE
#else
#define BITLATHE_SHARED_LOOP BITLATHE_INLINE
#endif

namespace bitlathe::BITLATHE_TARGET {
namespace {

/// The same segment of each lane's row. In their matrix the rows are often a power of two apart, and would
/// evict one another from the cache. The copy also lets a load run past the end of a row.
class Segments {
public:
    static constexpr std::size_t most_bytes = 1088;

    /// Idle lanes repeat the last row.
    BITLATHE_ROUTINE void copy(const ProductJob& job, std::size_t first_row, std::size_t first_byte,
                               std::size_t size) {
        for (std::size_t lane = 0; lane < lane_count; ++lane) {
            const std::size_t row = first_row + lane < job.rows ? first_row + lane : job.rows - 1;
            const std::uint8_t* from = job.matrix + row * job.row_bytes + first_byte;
            // For a copy of this size GCC would use a string instruction, which is slow to start.
            std::size_t done = 0;
            for (; done + sizeof(Int) <= size; done += sizeof(Int)) {
                store_adjacent<std::int32_t>(load_adjacent<std::int32_t>(from + done), bytes_[lane] + done);
            }
            if (done < size) {
                std::memcpy(bytes_[lane] + done, from + done, size - done);
            }
            // These complete the last part of a row of floats.
            std::memset(bytes_[lane] + size, 0, padding);
        }
    }

    /// Gives each lane a multiple of four words of its own segment.
    BITLATHE_SHARED_LOOP void load(int first_byte, Int* words, int count) const {
        BITLATHE_NO_UNROLL
        for (int i = 0; i < count; i += 4) {
            const Floats<4> four = load_four([&](int lane) { return bytes_[lane] + first_byte + 4 * i; });
            BITLATHE_FOR(j, 4) {
                words[i + j] = to_bits(four[j]);
            }
        }
    }

private:
    static constexpr std::size_t padding = 64;

    alignas(64) std::uint8_t bytes_[lane_count][most_bytes + padding];
};

/// The same block of each lane's segment.
template <class Format>
class LaneBlocks {
public:
    BITLATHE_INLINE LaneBlocks(const Segments& segments, int block) {
        static_assert(SegmentOf<Format>::bytes <= Segments::most_bytes);
        segments.load(block * Format::block_bytes, words_.items, word_count);
    }

    BITLATHE_INLINE Int word(int index) const { return words_[index]; }
    BITLATHE_INLINE const std::int32_t* grid() const { return Format::Grid::points(); }

private:
    static constexpr int word_count = (Format::block_bytes + 15) / 16 * 4;

    Ints<word_count> words_;
};

using Strands = Array<Floats<product_strands>, most_product_columns>;

/// `activations` are the segment's, in the first column.
template <class Part>
BITLATHE_SHARED_LOOP void add_part(const ProductJob& job, const Part& part, int strand,
                                   const Q8_1Block* activations, Strands& strands) {
    const int first = strand * Part::size;
    for (int column = 0; column < job.columns; ++column) {
        const Q8_1Block& block = activations[column * job.column_blocks + first / Q8_1Block::size];
        strands[column][strand] += multiply_levels(part, block, first % Q8_1Block::size);
    }
}

template <class Format>
BITLATHE_INLINE void add_blocks(const ProductJob& job, const Segments& segments, int blocks,
                                const Q8_1Block* activations, Strands& strands) {
    for (int block = 0; block < blocks; ++block) {
        const LaneBlocks<Format> packed{segments, block};
        BITLATHE_NO_UNROLL
        for (int part = 0; part < Format::parts; ++part) {
            add_part(job, Format::unpack(packed, part), block * Format::parts + part, activations, strands);
        }
    }
}

template <StoresFloats Format>
BITLATHE_INLINE void add_blocks(const ProductJob& job, const Segments& segments, int blocks,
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
            const Floats<Block::part_size> weights = Block::unpack(LaneBlocks<Block>{segments, strand});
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
    using Block = std::conditional_t<StoresFloats<Format>, FloatBlock<Format>, Format>;
    using Segment = SegmentOf<Block>;
    Segments segments;
    Strands strands;
    for (std::size_t first_row = 0; first_row < job.rows; first_row += lane_count) {
        clear(job, strands);
        for (std::size_t segment = 0; segment * Segment::bytes < job.row_bytes; ++segment) {
            const std::size_t left = job.row_bytes - segment * Segment::bytes;
            const int size = left < Segment::bytes ? static_cast<int>(left) : Segment::bytes;
            segments.copy(job, first_row, segment * Segment::bytes, size);
            add_blocks<Format>(job, segments, (size + Block::block_bytes - 1) / Block::block_bytes,
                               job.activations + segment * Segment::activation_blocks, strands);
        }
        fold_and_store(job, first_row, strands);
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
