#pragma once

// Runs a refiner over a tile. The build compiles BITLATHE_REFINER(name) for each row of refiners.def.

#include "kernels/cuda/entry.cuh"
#include "kernels/refine/refiner.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <class Format>
BITLATHE_INLINE void refine_tile(const EncodeJob& job, TileSpan span) {
    using Shared = Tile<Format>;
    __shared__ Shared tile;
    __shared__ std::uint32_t exact_words[Shared::blocks][Shared::block_words];
    __shared__ std::uint32_t improved[Shared::blocks];
    const std::int32_t* grid = nullptr;
    if constexpr (!std::is_void_v<typename Format::Grid>) {
        grid = Format::Grid::points();
    }

    load_blocks(tile, job.blocks, span);
    const unsigned block = tile.own_block();
    for (int word = own_part<Format::parts>(); word < Shared::block_words; word += Format::parts) {
        exact_words[block][word] = tile.words[block][word];
    }
    __syncthreads();
    load_weights(tile, job, span);

    const BlockSource<Format> source{job, tile, own_position<Format>(span)};
    const PackedBlock<Format> exact{exact_words[block], grid};
    PackedBlock<Format> fresh{tile, grid};
    Refiner<Format>::encode(source, exact, fresh);
    __syncthreads();
    const bool is_better = is_improvement<Format>(source, exact, fresh) && !fresh.repaired();
    if (own_part<Format::parts>() == 0) {
        improved[block] = is_better ? 1 : 0;
    }
    __syncthreads();

    const TileBytes<Format> bytes{span};
    for (unsigned i = threadIdx.x; i < bytes.count; i += tile.threads) {
        if (improved[i / Format::block_bytes] != 0) {
            job.blocks[bytes.first + i] = tile.byte(i);
        }
    }
}

} // namespace bitlathe::BITLATHE_TARGET

#define BITLATHE_REFINER(name)                                                                               \
    namespace bitlathe::BITLATHE_TARGET {                                                                    \
    extern "C" __global__ void __launch_bounds__(threads_of<name>, 1) refine_                                \
        ##name(EncodeJob job, std::uint64_t first) {                                                         \
        refine_tile<name>(job, {first, job.count});                                                          \
    }                                                                                                        \
    }
