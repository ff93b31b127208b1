#include "tests/ptx/machine/launch.hpp"

#include "tests/ptx/machine/warp_scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfenv>

namespace bitlathe::ptx {
namespace {

Dimensions position_in(const Dimensions& size, uint64_t index) {
    return {static_cast<unsigned>(index % size[0]), static_cast<unsigned>(index / size[0] % size[1]),
            static_cast<unsigned>(index / size[0] / size[1])};
}

/// The caller's rounding mode and flush-to-zero setting must not reach the kernel's arithmetic.
class DefaultFloatEnvironment {
public:
    DefaultFloatEnvironment() {
        std::fegetenv(&saved_);
        std::fesetenv(FE_DFL_ENV);
    }
    DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
    DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
    ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

private:
    std::fenv_t saved_{};
};

/// Runs thread blocks one after another, on one set of warps.
class BlockRunner {
public:
    BlockRunner(const Kernel& kernel, Launch& launch, GlobalMemory& global)
        : kernel_{kernel},
          launch_{launch},
          threads_{static_cast<unsigned>(volume(launch.block))},
          shared_{kernel.shared_variables, launch.dynamic_shared_bytes, threads_} {
        warps_.reserve((threads_ + warp_size - 1) / warp_size);
        for (unsigned first = 0; first < threads_; first += warp_size) {
            const Mask present = all_lanes >> (warp_size - std::min(warp_size, threads_ - first));
            warps_.emplace_back(kernel, Warp{Registers{kernel}, LocalMemory{kernel.local_variables}, shared_,
                                             global, launch.parameters, first, present});
        }
    }

    void run(uint64_t block_index) {
        position_ = position_in(launch_.grid, block_index);
        shared_.start_block();
        for (WarpScheduler& scheduler : warps_) {
            set_special_registers(scheduler.warp());
            scheduler.start_block();
        }
        do {
            for (WarpScheduler& scheduler : warps_) {
                run_warp(scheduler);
            }
        } while (pass_barrier());
    }

    uint64_t thread_instructions() const {
        uint64_t total = 0;
        for (const WarpScheduler& scheduler : warps_) {
            total += scheduler.thread_instructions();
        }
        return total;
    }

private:
    void set_special_registers(Warp& warp) const {
        for (const unsigned lane : LanesOf{warp.present}) {
            const unsigned thread = warp.first_thread + lane;
            const std::array by_coordinate{position_in(launch_.block, thread), launch_.block, position_,
                                           launch_.grid};
            for (const auto& [target, coordinate, axis] : kernel_.coordinates) {
                warp.registers.set(target, lane, by_coordinate[static_cast<size_t>(coordinate)][axis]);
            }
            for (const auto& [target, value] : kernel_.lane_constants) {
                warp.registers.set(target, lane, value(thread));
            }
        }
    }

    [[noreturn]] void fail(Fault::Kind kind, int line, unsigned thread, std::string_view what) const {
        throw Fault{kind, fmt::format("kernel {}, PTX line {}, block ({},{},{}), thread {}: {}", kernel_.name,
                                      line, position_[0], position_[1], position_[2], thread, what)};
    }

    void run_warp(WarpScheduler& scheduler) const {
        try {
            scheduler.run();
        } catch (const Fault& fault) {
            const Warp& warp = scheduler.warp();
            fail(fault.kind, scheduler.current_line(), warp.first_thread + warp.current_lane, fault.what());
        }
    }

    static bool same_barrier(const BasicBlock& one, const BasicBlock& other) {
        return &one == &other || (one.ending == BasicBlock::Ending::Barrier && other.ending == one.ending &&
                                  one.last.immediate == other.last.immediate);
    }

    /// Returns false once every thread has exited.
    bool pass_barrier() {
        const auto waiting =
            std::ranges::find_if(warps_, [](auto& warp) { return !warp.at_barrier().empty(); });
        if (waiting == warps_.end()) {
            return false;
        }
        const BasicBlock& barrier = kernel_.blocks[waiting->at_barrier().front().block];
        for (WarpScheduler& scheduler : warps_) {
            Mask missing = scheduler.warp().present;
            for (const auto& [block, lanes] : scheduler.at_barrier()) {
                missing &= same_barrier(barrier, kernel_.blocks[block]) ? ~lanes : all_lanes;
            }
            if (missing != 0) {
                fail(Fault::Kind::Other, barrier.last.line,
                     scheduler.warp().first_thread + first_lane(missing),
                     "the thread misses this barrier: it has exited, or waits at another");
            }
            scheduler.pass_barrier();
        }
        shared_.synchronise_block();
        return true;
    }

    const Kernel& kernel_;
    const Launch& launch_;
    unsigned threads_;
    SharedMemory shared_;
    std::vector<WarpScheduler> warps_;
    Dimensions position_{};
};

} // namespace

uint64_t run_kernel(const Kernel& kernel, Launch launch, GlobalMemory memory) {
    const DefaultFloatEnvironment environment;
    BlockRunner runner{kernel, launch, memory};
    // Hardware promises no order. Going backwards exposes a kernel that counts on the obvious one.
    for (uint64_t block = volume(launch.grid); block > 0; --block) {
        runner.run(block - 1);
    }
    return runner.thread_instructions();
}

} // namespace bitlathe::ptx
