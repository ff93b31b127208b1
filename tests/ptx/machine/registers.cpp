#include "tests/ptx/machine/registers.hpp"

namespace bitlathe::ptx {
namespace {

// A table, because baseline x86-64 has no vector shift by a count for each lane.
constexpr Lanes<Mask> lane_bits = [] {
    Lanes<Mask> bits{};
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        bits[lane] = lane_bit(lane);
    }
    return bits;
}();

/// A register that was never written holds a value that is likely to be noticed.
template <class Word>
Lanes<Word> poison() {
    Lanes<Word> lanes;
    lanes.fill(static_cast<Word>(0xCDCDCDCDCDCDCDCD));
    return lanes;
}

template <class Word>
void blend(Lanes<Word>& __restrict target, const Lanes<Word>& __restrict values, Mask mask) {
    if (mask == all_lanes) {
        target = values;
        return;
    }
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        const Word chosen = -static_cast<Word>((mask & lane_bits[lane]) != 0);
        target[lane] = (values[lane] & chosen) | (target[lane] & ~chosen);
    }
}

} // namespace

Registers::Registers(const Kernel& kernel)
    : narrow_(kernel.narrow_registers, poison<uint32_t>()), wide_(kernel.wide_registers, poison<uint64_t>()) {
    for (const auto& [target, value] : kernel.constants) {
        for (unsigned lane = 0; lane < warp_size; ++lane) {
            set(target, lane, value);
        }
    }
}

void Registers::write(Register target, const Lanes<uint32_t>& values, Mask mask) {
    blend(narrow_[target.index], values, mask);
}

void Registers::write(Register target, const Lanes<uint64_t>& values, Mask mask) {
    blend(wide_[target.index], values, mask);
}

Mask Registers::true_lanes(Register predicate) const {
    return ptx::true_lanes(narrow_[predicate.index]);
}

Mask true_lanes(const Lanes<uint32_t>& predicates) {
    Mask mask = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        mask |= -(predicates[lane] & 1) & lane_bits[lane];
    }
    return mask;
}

} // namespace bitlathe::ptx
