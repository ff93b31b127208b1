#pragma once

#include "tests/ptx/machine/global_memory.hpp"
#include "tests/ptx/machine/kernel.hpp"

#include <array>
#include <vector>

namespace bitlathe::ptx {

using Dimensions = std::array<unsigned, 3>;

inline uint64_t volume(const Dimensions& size) {
    return uint64_t{size[0]} * size[1] * size[2];
}

struct Launch {
    Dimensions grid;
    Dimensions block;
    size_t dynamic_shared_bytes = 0;
    std::vector<std::byte> parameters;
};

/// Runs the grid on the calling thread, and returns the number of instructions summed over its threads.
/// Throws a Fault that names the kernel, the line and the thread.
uint64_t run_kernel(const Kernel& kernel, Launch launch, GlobalMemory memory);

} // namespace bitlathe::ptx
