#pragma once

// Runs a format over a whole job. The build compiles BITLATHE_KERNELS(name) for each row of formats.def.

#include "kernels/cpu/blocks.hpp"
#include "kernels/cpu/target.hpp"
#include "kernels/formats/floats.hpp"

namespace bitlathe::BITLATHE_TARGET {

/// Walks the blocks of a matrix, a batch at a time. Idle lanes repeat the last row.
class PlaceCursor {
public:
    BITLATHE_INLINE explicit PlaceCursor(const EncodeJob& job)
        : job_{job}, rows_{job.count / job.row_length} {}

    BITLATHE_INLINE void advance(Places& places, std::size_t block_weights) {
        for (int lane = 0; lane < lane_count; ++lane) {
            places.columns[lane] = column_;
            places.row_mean_squares[lane] =
                job_.row_mean_squares != nullptr ? job_.row_mean_squares[row_] : 0;
            column_ += block_weights;
            if (column_ == job_.row_length) {
                column_ = 0;
                row_ += row_ + 1 < rows_ ? 1 : 0;
            }
        }
    }

private:
    const EncodeJob& job_;
    std::size_t rows_;
    std::size_t row_ = 0;
    std::size_t column_ = 0;
};

/// Calls `use(source, first, count)` for each batch. Weights that are missing or not finite are given as 0.
template <class Format, class Use>
BITLATHE_INLINE void for_each_batch(const EncodeJob& job, Use use) {
    constexpr std::size_t batch = lane_count * Format::block_weights;
    PlaceCursor cursor{job};
    Places places{};
    BlockSource<Format> source{job, places};
    alignas(64) float cleaned[batch];

    for (std::size_t first = 0; first < job.count; first += batch) {
        const std::size_t count = job.count - first < batch ? job.count - first : batch;
        for (const float* weights = count == batch ? job.weights + first : nullptr;
             weights == nullptr || !source.load(weights); weights = cleaned) {
            std::memset(cleaned, 0, sizeof cleaned);
            cpu::copy_finite(job, first, count, cleaned);
        }
        if (job.importance != nullptr) {
            cursor.advance(places, Format::block_weights);
        }
        use(source, first, count);
    }
}

template <class Format>
void encode_blocks(const EncodeJob& job) {
    for_each_batch<Format>(job, [&](const BlockSource<Format>& source, std::size_t first, std::size_t count) {
        const bool is_last = first + count == job.count;
        PackedBlocks<Format> packed;
        packed.clear();
        Format::encode(source, packed);

        std::uint8_t* blocks = job.blocks + first / Format::block_weights * Format::block_bytes;
        std::uint8_t last[lane_count * Format::block_bytes + PackedBlocks<Format>::overrun];
        packed.store(is_last ? last : blocks);
        if (is_last) {
            std::memcpy(blocks, last, count / Format::block_weights * Format::block_bytes);
        }
        for (unsigned lanes = packed.repaired_lanes(); lanes != 0; lanes &= lanes - 1) {
            const std::size_t offset = static_cast<std::size_t>(__builtin_ctz(lanes)) * Format::block_weights;
            if (offset < count) {
                cpu::note_faults(job, first + offset, Format::block_weights);
            }
        }
    });
}

template <class Format>
void decode_blocks(const DecodeJob& job) {
    constexpr std::size_t batch = lane_count * Format::block_weights;
    std::uint8_t last_blocks[lane_count * Format::block_bytes + PackedBlocks<Format>::overrun];
    alignas(64) float last_weights[batch];

    for (std::size_t first = 0; first < job.count; first += batch) {
        const std::size_t left = job.count - first;
        const std::uint8_t* blocks = job.blocks + first / Format::block_weights * Format::block_bytes;
        if (left <= batch) {
            std::memset(last_blocks, 0, sizeof last_blocks);
            std::memcpy(last_blocks, blocks, left / Format::block_weights * Format::block_bytes);
        }
        PackedBlocks<Format> packed;
        packed.load(left > batch ? blocks : last_blocks);

        float* weights = left < batch ? last_weights : job.weights + first;
        BITLATHE_NO_UNROLL
        for (int part = 0; part < Format::parts; ++part) {
            store_rows(weights_of(Format::unpack(packed, part)), [&](int lane) {
                return weights + lane * Format::block_weights + part * Format::part_size;
            });
        }
        if (left < batch) {
            std::memcpy(job.weights + first, last_weights, left * sizeof(float));
        }
    }
}

/// Applies `convert` to adjacent numbers, a vector at a time.
template <class From, class To, class Convert>
BITLATHE_INLINE void convert_each(const void* from, void* to, std::size_t count, Convert convert) {
    const auto* in = static_cast<const std::uint8_t*>(from);
    auto* out = static_cast<std::uint8_t*>(to);
    std::size_t done = 0;
    for (; done + lane_count <= count; done += lane_count) {
        store_adjacent<To>(convert(load_adjacent<From>(in + done * sizeof(From))), out + done * sizeof(To));
    }
    if (done < count) {
        std::uint8_t rest[sizeof(Int)] = {};
        std::memcpy(rest, in + done * sizeof(From), (count - done) * sizeof(From));
        store_adjacent<To>(convert(load_adjacent<From>(rest)), rest);
        std::memcpy(out + done * sizeof(To), rest, (count - done) * sizeof(To));
    }
}

template <class Format>
void encode_floats(const EncodeJob& job) {
    using Stored = typename Format::Stored;
    Int unfit = 0;
    convert_each<std::int32_t, Stored>(job.weights, job.blocks, job.count, [&](Int bits) {
        const Int stored = Format::encode(from_bits(bits));
        unfit = select(is_finite(Format::decode(stored)), unfit, 1);
        return stored;
    });
    if (!any(unfit == 1)) {
        return;
    }
    for (std::size_t i = 0; i < job.count; ++i) {
        if (any(!is_finite(Format::decode(Format::encode(job.weights[i]))))) {
            cpu::note_faults(job, i, 1);
        }
    }
}

template <class Format>
void decode_floats(const DecodeJob& job) {
    convert_each<typename Format::Stored, std::int32_t>(
        job.blocks, job.weights, job.count, [](Int stored) { return to_bits(Format::decode(stored)); });
}

template <class Format>
constexpr cpu::FormatKernels kernels_of() {
    if constexpr (StoresFloats<Format>) {
        return {encode_floats<Format>, decode_floats<Format>};
    } else {
        return {encode_blocks<Format>, decode_blocks<Format>};
    }
}

} // namespace bitlathe::BITLATHE_TARGET

#define BITLATHE_KERNELS(name)                                                                               \
    namespace bitlathe::BITLATHE_TARGET::entries {                                                           \
    extern constexpr cpu::FormatKernels name = kernels_of<BITLATHE_TARGET::name>();                          \
    }
