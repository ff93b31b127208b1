#include "tests/ptx/machine/warp_scheduler.hpp"

#include <fmt/core.h>

namespace bitlathe::ptx {

WarpScheduler::WarpScheduler(const Kernel& kernel, Warp warp) : kernel_{kernel}, warp_{std::move(warp)} {}

void WarpScheduler::start_block() {
    warp_.local.start_block();
    make_runnable(0, warp_.present);
}

void WarpScheduler::run() {
    while (!runnable_.empty()) {
        const Group group = runnable_.back();
        runnable_.pop_back();
        run_block(group);
    }
    if (!at_meeting_.empty()) {
        report_missed_meeting();
    }
}

void WarpScheduler::pass_barrier() {
    for (const Group& group : at_barrier_) {
        make_runnable(kernel_.blocks[group.block].targets[0], group.lanes);
    }
    at_barrier_.clear();
}

void WarpScheduler::make_runnable(uint32_t block, Mask lanes) {
    if (lanes == 0) {
        return;
    }
    auto place = runnable_.begin();
    while (place != runnable_.end() && place->block > block) {
        ++place;
    }
    if (place != runnable_.end() && place->block == block) {
        place->lanes |= lanes;
    } else {
        runnable_.insert(place, {block, lanes});
    }
}

void WarpScheduler::run_block(Group group) {
    const BasicBlock& block = kernel_.blocks[group.block];
    thread_instructions_ += uint64_t{block.instructions} * std::popcount(group.lanes);
    warp_.current_lane = first_lane(group.lanes);
    for (const Step& step : block.steps) {
        current_step_ = &step;
        step.run(warp_, step, group.lanes);
    }
    current_step_ = &block.last;
    switch (block.ending) {
        using enum BasicBlock::Ending;
    case Exit:
        break;
    case Jump:
        make_runnable(block.targets[0], group.lanes);
        break;
    case Branch: {
        const Mask taken = warp_.registers.true_lanes(block.selector);
        make_runnable(block.targets[0], group.lanes & ~taken);
        make_runnable(block.targets[1], group.lanes & taken);
        break;
    }
    case IndexedBranch:
        branch_by_index(block, group.lanes);
        break;
    case Barrier:
    case AlignedBarrier:
        at_barrier_.push_back(group);
        break;
    case Meeting:
        arrive(group);
        break;
    }
}

void WarpScheduler::branch_by_index(const BasicBlock& block, Mask lanes) {
    for (const unsigned lane : LanesOf{lanes}) {
        const uint64_t index = warp_.registers.get(block.selector, lane);
        if (index >= block.targets.size()) {
            warp_.current_lane = lane;
            throw Fault{Fault::Kind::Other,
                        fmt::format("branch to entry {} of a table of {}", index, block.targets.size())};
        }
        make_runnable(block.targets[index], lane_bit(lane));
    }
}

// Lanes may meet from different instructions, as long as those are of one kind and name the same members.
void WarpScheduler::arrive(Group group) {
    const BasicBlock& block = kernel_.blocks[group.block];
    const Lanes<uint32_t>& named = warp_.registers.lanes<uint32_t>(block.selector);
    for (const unsigned lane : LanesOf{group.lanes}) {
        warp_.members[lane] = named[lane] & warp_.present;
        if ((named[lane] & lane_bit(lane)) == 0) {
            warp_.current_lane = lane;
            throw Fault{Fault::Kind::Other,
                        fmt::format("the thread is not in its own member mask {:#010x}", named[lane])};
        }
    }
    at_meeting_.push_back(group);

    Mask waiting = 0;
    for (const Group& other : at_meeting_) {
        waiting |= kernel_.blocks[other.block].last.run == block.last.run ? other.lanes : 0;
    }
    const Mask ready = complete_teams(waiting);
    for (Group& other : at_meeting_) {
        if (const Mask leaving = other.lanes & ready; leaving != 0) {
            const BasicBlock& place = kernel_.blocks[other.block];
            current_step_ = &place.last;
            place.last.run(warp_, place.last, leaving);
            make_runnable(place.targets[0], leaving);
            other.lanes &= ~leaving;
        }
    }
    std::erase_if(at_meeting_, [](const Group& other) { return other.lanes == 0; });
}

Mask WarpScheduler::complete_teams(Mask waiting) {
    Mask ready = 0;
    for (Mask unchecked = waiting; unchecked != 0;) {
        const Mask team = warp_.members[first_lane(unchecked)];
        Mask agreeing = 0;
        for (const unsigned lane : LanesOf{team & waiting}) {
            agreeing |= warp_.members[lane] == team ? lane_bit(lane) : 0;
        }
        ready |= agreeing == team ? team : 0;
        unchecked &= ~agreeing;
    }
    return ready;
}

void WarpScheduler::report_missed_meeting() {
    const Group& group = at_meeting_.front();
    current_step_ = &kernel_.blocks[group.block].last;
    warp_.current_lane = first_lane(group.lanes);
    throw Fault{
        Fault::Kind::Other,
        fmt::format("some threads miss a shuffle, vote or warp barrier: its member mask is {:#010x}, and "
                    "not all of those lanes come with that mask",
                    warp_.members[warp_.current_lane])};
}

} // namespace bitlathe::ptx
