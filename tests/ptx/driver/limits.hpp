#pragma once

#include "tests/ptx/machine/launch.hpp"

// The launch limits of every current NVIDIA GPU.
namespace bitlathe::ptx {

inline constexpr unsigned max_threads_per_block = 1024;
inline constexpr Dimensions max_block_size{1024, 1024, 64};
inline constexpr Dimensions max_grid_size{0x7FFFFFFF, 65535, 65535};

} // namespace bitlathe::ptx
