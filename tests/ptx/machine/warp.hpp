#pragma once

#include "tests/ptx/machine/global_memory.hpp"
#include "tests/ptx/machine/local_memory.hpp"
#include "tests/ptx/machine/registers.hpp"
#include "tests/ptx/machine/shared_memory.hpp"

#include <span>

namespace bitlathe::ptx {

/// All that a step can see.
struct Warp {
    Registers registers;
    LocalMemory local;
    SharedMemory& shared;
    GlobalMemory& global;
    std::span<std::byte> parameters;
    unsigned first_thread;
    Mask present; ///< The last warp of a block may be short.

    // What each lane brought to the shuffle, vote or warp barrier where it waits.
    Lanes<uint32_t> offered{};
    Lanes<Mask> members{};

    unsigned current_lane = 0; ///< The lane to blame if the step throws a Fault.
};

} // namespace bitlathe::ptx
