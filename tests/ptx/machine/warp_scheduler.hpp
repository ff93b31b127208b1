#pragma once

#include "tests/ptx/machine/warp.hpp"

#include <vector>

namespace bitlathe::ptx {

/// Runs one warp. Lanes that are at the same basic block run together, and part at branches.
class WarpScheduler {
public:
    struct Group {
        uint32_t block;
        Mask lanes;
    };

    WarpScheduler(const Kernel& kernel, Warp warp);

    void start_block();

    /// Runs until every lane has exited or waits at a barrier. Throws a Fault.
    void run();

    const std::vector<Group>& at_barrier() const { return at_barrier_; }
    void pass_barrier();

    Warp& warp() { return warp_; }
    int current_line() const { return current_step_->line; }
    uint64_t thread_instructions() const { return thread_instructions_; }

private:
    void make_runnable(uint32_t block, Mask lanes);
    void run_block(Group group);
    void branch_by_index(const BasicBlock& block, Mask lanes);
    void arrive(Group group);
    Mask complete_teams(Mask waiting);
    [[noreturn]] void report_missed_meeting();

    const Kernel& kernel_;
    Warp warp_;
    std::vector<Group> runnable_; ///< The lowest block last.
    std::vector<Group> at_meeting_;
    std::vector<Group> at_barrier_;
    const Step* current_step_ = nullptr;
    uint64_t thread_instructions_ = 0;
};

} // namespace bitlathe::ptx
