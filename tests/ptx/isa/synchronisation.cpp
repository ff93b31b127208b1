#include "tests/ptx/isa/isa.hpp"
#include "tests/ptx/machine/warp.hpp"

#include <fmt/core.h>

// Instructions through which threads see each other: barriers, shuffles and votes.
namespace bitlathe::ptx {
namespace {

using enum BasicBlock::Ending;

/// Runs as a lane arrives, since the lanes that it meets may name other registers.
void offer(Warp& warp, const Step& step, Mask active) {
    const Lanes<uint32_t>& values = warp.registers.lanes<uint32_t>(step.operands[0]);
    for (const unsigned lane : LanesOf{active}) {
        warp.offered[lane] = values[lane];
    }
}

enum class Shuffle { Up, Down, Butterfly, Index };

/// The lane to read from, unless that is outside the reader's segment of the warp.
std::optional<unsigned> source_lane(Shuffle mode, int lane, int selector, int control) {
    const int segment = control >> 8 & 31;
    const int bound = (lane & segment) | (control & 31 & ~segment);
    if (mode == Shuffle::Up) {
        return lane - selector >= bound ? std::optional{lane - selector} : std::nullopt;
    }
    const int source = mode == Shuffle::Down        ? lane + selector
                       : mode == Shuffle::Butterfly ? lane ^ selector
                                                    : (lane & segment) | (selector & ~segment);
    return source <= bound ? std::optional{source} : std::nullopt;
}

/// The operands are the value read, whether its lane was in range, the selector and the control word.
template <Shuffle Mode>
void shuffle(Warp& warp, const Step& step, Mask active) {
    Registers& registers = warp.registers;
    for (const unsigned lane : LanesOf{active}) {
        const std::optional<unsigned> in_range = source_lane(
            Mode, static_cast<int>(lane), static_cast<int>(registers.get(step.operands[2], lane) & 31),
            static_cast<int>(registers.get(step.operands[3], lane)));
        const unsigned source = in_range.value_or(lane);
        if ((warp.members[lane] & lane_bit(source)) == 0) {
            warp.current_lane = lane;
            throw Fault{Fault::Kind::Other,
                        fmt::format("a shuffle reads lane {}, which is not among its members "
                                    "{:#010x}",
                                    source, warp.members[lane])};
        }
        registers.set(step.operands[0], lane, warp.offered[source]);
        registers.set(step.operands[1], lane, in_range.has_value() ? 1 : 0);
    }
}

enum class Vote { All, Any, Uniform, Ballot };

template <Vote Mode>
void vote(Warp& warp, const Step& step, Mask active) {
    const Mask ayes = true_lanes(warp.offered);
    for (const unsigned lane : LanesOf{active}) {
        const Mask ballot = ayes & warp.members[lane];
        const bool all = ballot == warp.members[lane];
        const uint32_t by_mode[] = {all, ballot != 0, all || ballot == 0, ballot};
        warp.registers.set(step.operands[0], lane, by_mode[static_cast<size_t>(Mode)]);
    }
}

void synchronise_teams(Warp& warp, const Step&, Mask active) {
    while (active != 0) {
        const Mask team = warp.members[first_lane(active)];
        warp.shared.synchronise_lanes(warp.first_thread, team);
        active &= ~team;
    }
}

void read_active_mask(Warp& warp, const Step& step, Mask active) {
    for (const unsigned lane : LanesOf{active}) {
        warp.registers.set(step.operands[0], lane, active);
    }
}

void trap(Warp& warp, const Step&, Mask active) {
    warp.current_lane = first_lane(active);
    throw Fault{Fault::Kind::Other, "trap"};
}

void decode_shuffle(Instruction& instruction) {
    constexpr Handler handlers[] = {shuffle<Shuffle::Up>, shuffle<Shuffle::Down>, shuffle<Shuffle::Butterfly>,
                                    shuffle<Shuffle::Index>};
    instruction.take_one({"sync"});
    instruction.take_one({"b32"});
    const Operand& result = instruction.operand(0);
    const bool is_pair = result.items.size() == 2;
    instruction.emit({.run = offer, .operands = {instruction.source(1, b32)}});
    instruction.wait(
        Meeting,
        {.run = handlers[instruction.take_one({"up", "down", "bfly", "idx"})],
         .operands = {instruction.destination(is_pair ? result.items[0] : result, b32),
                      instruction.destination(is_pair ? result.items[1] : Operand{.name = "_"}, pred),
                      instruction.source(2, b32), instruction.source(3, b32)}},
        instruction.source(4, b32));
}

void decode_vote(Instruction& instruction) {
    constexpr Handler handlers[] = {vote<Vote::All>, vote<Vote::Any>, vote<Vote::Uniform>,
                                    vote<Vote::Ballot>};
    instruction.take_one({"sync"});
    instruction.take_one({"pred", "b32"});
    instruction.emit({.run = offer, .operands = {instruction.source(1, pred)}});
    instruction.wait(Meeting,
                     {.run = handlers[instruction.take_one({"all", "any", "uni", "ballot"})],
                      .operands = {instruction.destination(0, b32)}},
                     instruction.source(2, b32));
}

void decode_barrier(Instruction& instruction) {
    instruction.take_one({"sync"});
    instruction.require_operands(1);
    if (instruction.take("warp")) {
        instruction.wait(Meeting, {.run = synchronise_teams}, instruction.source(0, b32));
        return;
    }
    if (instruction.operand(0).kind != Operand::Kind::Integer) {
        instruction.reject("the barrier's number must be a constant");
    }
    instruction.take("cta");
    const bool is_aligned = instruction.take("aligned") || instruction.name() == "bar";
    instruction.wait(is_aligned ? AlignedBarrier : Barrier, {.immediate = instruction.operand(0).value});
}

} // namespace

bool decode_synchronisation(Instruction& instruction) {
    const std::string_view name = instruction.name();
    if (name == "shfl") {
        decode_shuffle(instruction);
    } else if (name == "vote") {
        decode_vote(instruction);
    } else if (name == "bar" || name == "barrier") {
        decode_barrier(instruction);
    } else if (name == "activemask") {
        instruction.emit(
            {.run = read_active_mask, .operands = {instruction.destination(0, instruction.take_type())}});
    } else if (name == "membar") {
        instruction.take_one({"cta", "gl", "sys"}); // Every write is visible at once.
    } else if (name == "trap") {
        instruction.emit({.run = trap});
    } else {
        return false;
    }
    return true;
}

} // namespace bitlathe::ptx
