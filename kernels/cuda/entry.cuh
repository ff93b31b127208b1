#pragma once

// Runs a format over a tile. The build compiles BITLATHE_KERNELS(name) for each row of formats.def.

#include "kernels/cuda/blocks.cuh"
#include "kernels/formats/floats.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <class Format>
inline constexpr int threads_of = Tile<Format>::threads;
template <StoresFloats Format>
inline constexpr int threads_of<Format> = 256;

template <class Format>
concept SignedGridFormat = requires { Format::search; };

/// The thread blocks that an SM must have room for, or 0 to leave that to ptxas. The largest searches keep
/// 128 numbers in registers, and ptxas would rather spill some than go without a third thread block.
template <class Format>
inline constexpr int fewest_resident = 0;
template <SignedGridFormat Format>
inline constexpr int fewest_resident<Format> = Format::part_size == 32 ? 2 : 0;

/// The weights of this thread block: a whole tile, except at the end of the job.
struct TileSpan {
    std::uint64_t first;
    unsigned count;

    BITLATHE_INLINE TileSpan(std::uint64_t launch_first, std::uint64_t job_count)
        : first{launch_first + std::uint64_t{blockIdx.x} * tile_weights},
          count{job_count - first < tile_weights ? static_cast<unsigned>(job_count - first) : tile_weights} {}
};

/// Where a tile's blocks lie among the job's bytes.
template <class Format>
struct TileBytes {
    std::uint64_t first;
    unsigned count;

    BITLATHE_INLINE explicit TileBytes(TileSpan span)
        : first{span.first / Format::block_weights * Format::block_bytes},
          count{span.count / Format::block_weights * Format::block_bytes} {}
};

/// Fills the tile's words, and synchronises.
template <class Format>
BITLATHE_INLINE void load_blocks(Tile<Format>& tile, const std::uint8_t* blocks, TileSpan span) {
    tile.clear_words();
    __syncthreads();
    const TileBytes<Format> bytes{span};
    for (unsigned i = threadIdx.x; i < bytes.count; i += tile.threads) {
        tile.byte(i) = blocks[bytes.first + i];
    }
    __syncthreads();
}

/// Fills the tile's weights, with 0 for any that is not finite, and clears its words. Returns the largest
/// magnitude in this thread's part.
template <class Format>
BITLATHE_INLINE Float load_weights(Tile<Format>& tile, const EncodeJob& job, TileSpan span) {
    tile.clear_words();
    BITLATHE_FOR(round, Format::part_size) {
        const unsigned i = threadIdx.x + round * tile.threads;
        tile.weight(i) = i < span.count ? job.weights[span.first + i] : 0.0F;
    }
    __syncthreads();
    float(&own_weights)[Format::part_size + 1] = tile.weights[threadIdx.x];
    Float magnitude = 0;
    BITLATHE_NO_UNROLL
    for (int i = 0; i < Format::part_size; ++i) {
        if (!is_finite(own_weights[i])) {
            note_fault(job.faults->non_finite, span.first + threadIdx.x * Format::part_size + i);
            own_weights[i] = 0;
        }
        magnitude = at_least(abs(own_weights[i]), magnitude);
    }
    __syncwarp();
    return magnitude;
}

/// The first weight of this thread's block. Threads past the end encode zeros, because their team's warp
/// needs them for its shuffles.
template <class Format>
BITLATHE_INLINE std::uint64_t own_position(TileSpan span) {
    const unsigned offset = Tile<Format>::own_block() * Format::block_weights;
    return span.first + (offset < span.count ? offset : 0);
}

template <class Format>
BITLATHE_INLINE void encode_tile(EncodeJob job, TileSpan span) {
    __shared__ Tile<Format> tile;
    if constexpr (SignedGridFormat<Format>) {
        // These searches look up a cell for every group in every trial.
        job.codebook.pruned_cells = share<Format::Grid::cells>(job.codebook.pruned_cells);
    }
    const Float magnitude = load_weights(tile, job, span);
    const std::uint64_t position = own_position<Format>(span);
    PackedBlock<Format> packed{tile};
    Format::encode(BlockSource<Format>{job, tile, position}, packed);
    if (packed.repaired() && magnitude >= negligible_weight) {
        note_fault(job.faults->overflow, position);
    }
    __syncthreads();

    const TileBytes<Format> bytes{span};
    for (unsigned i = threadIdx.x; i < bytes.count; i += tile.threads) {
        job.blocks[bytes.first + i] = tile.byte(i);
    }
}

template <class Format>
BITLATHE_INLINE void decode_tile(const DecodeJob& job, TileSpan span) {
    __shared__ Tile<Format> tile;
    const std::int32_t* grid = nullptr;
    if constexpr (!std::is_void_v<typename Format::Grid>) {
        grid = share<Format::Grid::size>(Format::Grid::points());
    }
    load_blocks(tile, job.blocks, span);

    const auto values =
        weights_of(Format::unpack(PackedBlock<Format>{tile, grid}, own_part<Format::parts>()));
    BITLATHE_FOR(i, Format::part_size) {
        tile.weights[threadIdx.x][i] = values[i];
    }
    __syncthreads();
    for (unsigned i = threadIdx.x; i < span.count; i += tile.threads) {
        job.weights[span.first + i] = tile.weight(i);
    }
}

template <StoresFloats Format>
BITLATHE_INLINE void encode_tile(EncodeJob job, TileSpan span) {
    auto* stored = reinterpret_cast<typename Format::Stored*>(job.blocks);
    for (unsigned i = threadIdx.x; i < span.count; i += threads_of<Format>) {
        const Float weight = job.weights[span.first + i];
        const Int bits = Format::encode(weight);
        stored[span.first + i] = static_cast<typename Format::Stored>(bits);
        if (!is_finite(Format::decode(bits))) {
            note_fault(is_finite(weight) ? job.faults->overflow : job.faults->non_finite, span.first + i);
        }
    }
}

template <StoresFloats Format>
BITLATHE_INLINE void decode_tile(const DecodeJob& job, TileSpan span) {
    const auto* stored = reinterpret_cast<const typename Format::Stored*>(job.blocks) + span.first;
    float* weights = job.weights + span.first;
    for (unsigned i = threadIdx.x; i < span.count; i += threads_of<Format>) {
        weights[i] = Format::decode(stored[i]);
    }
}

} // namespace bitlathe::BITLATHE_TARGET

#define BITLATHE_KERNELS(name)                                                                               \
    namespace bitlathe::BITLATHE_TARGET {                                                                    \
    extern "C" __global__ void __launch_bounds__(threads_of<name>, fewest_resident<name>) encode_            \
        ##name(EncodeJob job, std::uint64_t first) {                                                         \
        encode_tile<name>(job, {first, job.count});                                                          \
    }                                                                                                        \
    extern "C" __global__ void __launch_bounds__(threads_of<name>) decode_                                   \
        ##name(DecodeJob job, std::uint64_t first) {                                                         \
        decode_tile<name>(job, {first, job.count});                                                          \
    }                                                                                                        \
    }
