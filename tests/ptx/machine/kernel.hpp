#pragma once

#include "tests/ptx/machine/lanes.hpp"
#include "tests/ptx/syntax/ast.hpp"

#include <string>
#include <vector>

// A kernel as the machine runs it: names resolved, calls inlined, and each instruction turned into steps.
namespace bitlathe::ptx {

struct Warp;
struct Step;

/// Every operand is a register, constants too. Values of up to 32 bits live in narrow registers, whose bits
/// above the value's own mean nothing; a predicate is bit 0 of one.
struct Register {
    uint32_t index : 31 = 0;
    uint32_t wide : 1 = 0;
};

using Handler = void (*)(Warp&, const Step&, Mask active);

struct Step {
    Handler run = nullptr;
    std::array<Register, 5> operands{};
    int line = 0;
    uint64_t immediate = 0; ///< An address offset or a mode, as the handler defines.
    Type type;
    Type source_type;
    Space space = Space::Generic;
    uint8_t count = 1; ///< Elements of a vector.
};

struct BasicBlock {
    enum class Ending : uint8_t {
        Exit,
        Jump,
        Branch,         ///< To `targets[selector]`, a predicate.
        IndexedBranch,  ///< To `targets[selector]`, an integer.
        Barrier,        ///< Waits for the whole block of threads, then jumps.
        AlignedBarrier, ///< The same, and all must have come to this very instruction.
        Meeting,        ///< Waits for the lanes named in `selector`, runs `last` with them, then jumps.
    };

    std::vector<Step> steps;
    unsigned instructions = 0; ///< How many PTX instructions the block stands for.
    Ending ending = Ending::Exit;
    Register selector;
    Step last; ///< Holds the ending's line, and a barrier's number as its immediate.
    std::vector<uint32_t> targets;
};

/// Where a thread is in its launch. Each has an x, a y and a z.
enum class Coordinate : uint8_t { Thread, BlockSize, Block, GridSize };

struct Extent {
    size_t offset = 0;
    size_t bytes = 0;

    size_t end() const { return offset + bytes; }
};

struct Kernel {
    struct Constant {
        Register target;
        uint64_t value;
    };
    struct LaneConstant {
        Register target;
        uint32_t (*value)(unsigned thread);
    };
    struct CoordinateRegister {
        Register target;
        Coordinate coordinate;
        unsigned axis;
    };

    std::string name;
    std::vector<BasicBlock> blocks; ///< Diverged lanes reconverge if the lowest index always runs first.
    uint32_t narrow_registers = 0;
    uint32_t wide_registers = 0;
    std::vector<Constant> constants;
    std::vector<LaneConstant> lane_constants;
    std::vector<CoordinateRegister> coordinates;
    std::vector<Extent> parameters;
    std::vector<Extent> shared_variables;
    std::vector<Extent> local_variables;
    unsigned max_threads = 1024;
    std::vector<unsigned> required_threads;
};

// A generic address tells its space by its top bits; all below `shared_window` is global. Local and parameter
// addresses are always generic. Shared ones are offsets until `cvta`, as nvcc keeps them in 32 bits.
inline constexpr uint64_t window_size = uint64_t{1} << 56;
inline constexpr uint64_t shared_window = 1 * window_size;
inline constexpr uint64_t local_window = 2 * window_size;
inline constexpr uint64_t parameter_window = 3 * window_size;

/// Unmapped bytes before each shared or local variable, so that an overrun does not land in a neighbour.
inline constexpr size_t red_zone = 64;

/// Dynamic shared memory comes first, since its size is not known until the launch.
inline constexpr size_t max_shared_bytes = 48 * 1024;
inline constexpr size_t dynamic_shared_offset = 1024;
inline constexpr size_t static_shared_offset = dynamic_shared_offset + max_shared_bytes;

inline size_t total_bytes(const std::vector<Extent>& extents) {
    size_t total = 0;
    for (const Extent& extent : extents) {
        total += extent.bytes;
    }
    return total;
}

inline size_t end_of(const std::vector<Extent>& extents) {
    return extents.empty() ? 0 : extents.back().end();
}

} // namespace bitlathe::ptx
