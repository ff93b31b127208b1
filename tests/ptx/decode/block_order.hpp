#pragma once

#include "tests/ptx/machine/kernel.hpp"

#include <vector>

namespace bitlathe::ptx {

/// Drops the blocks that block 0 cannot reach, and sorts the rest so that only a loop's back edges point to a
/// lower index and each loop is contiguous. If the lanes at the lowest index always run first, those that
/// leave a loop or skip a branch then wait for the others, wherever nvcc put the code.
std::vector<BasicBlock> in_reconvergence_order(std::vector<BasicBlock> blocks);

} // namespace bitlathe::ptx
