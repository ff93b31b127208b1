#pragma once

// Runs a refiner over a job's blocks. The build compiles BITLATHE_REFINER(name) for each row of refiners.def.

#include "kernels/cpu/entry.hpp"
#include "kernels/refine/refiner.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <class Format>
void refine_blocks(const EncodeJob& job) {
    for_each_batch<Format>(job, [&](const BlockSource<Format>& source, std::size_t first, std::size_t count) {
        constexpr std::size_t size = Format::block_bytes;
        const std::size_t filled = count / Format::block_weights;
        std::uint8_t* blocks = job.blocks + first / Format::block_weights * size;
        std::uint8_t copy[lane_count * size + PackedBlocks<Format>::overrun] = {};
        std::memcpy(copy, blocks, filled * size);
        PackedBlocks<Format> exact;
        exact.load(copy);

        PackedBlocks<Format> fresh;
        fresh.clear();
        Refiner<Format>::encode(source, exact, fresh);
        fresh.store(copy);

        const unsigned improved =
            lane_bits(is_improvement<Format>(source, exact, fresh)) & ~fresh.repaired_lanes();
        for (std::size_t lane = 0; lane < filled; ++lane) {
            if ((improved >> lane & 1U) != 0) {
                std::memcpy(blocks + lane * size, copy + lane * size, size);
            }
        }
    });
}

} // namespace bitlathe::BITLATHE_TARGET

#define BITLATHE_REFINER(name)                                                                               \
    namespace bitlathe::BITLATHE_TARGET::entries {                                                           \
    void refine_##name(const EncodeJob& job) {                                                               \
        refine_blocks<BITLATHE_TARGET::name>(job);                                                           \
    }                                                                                                        \
    }
