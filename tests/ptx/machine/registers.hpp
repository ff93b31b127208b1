#pragma once

#include "tests/ptx/machine/kernel.hpp"

#include <vector>

namespace bitlathe::ptx {

/// One warp's registers, each an array of 32 lanes.
class Registers {
public:
    explicit Registers(const Kernel& kernel);

    /// `Word` is uint32_t for a narrow register and uint64_t for a wide one.
    template <class Word>
    Lanes<Word>& lanes(Register source) {
        if constexpr (sizeof(Word) == 8) {
            return wide_[source.index];
        } else {
            return narrow_[source.index];
        }
    }

    void write(Register target, const Lanes<uint32_t>& values, Mask mask);
    void write(Register target, const Lanes<uint64_t>& values, Mask mask);

    /// For the instructions that take registers of either width.
    uint64_t get(Register source, unsigned lane) const {
        return source.wide ? wide_[source.index][lane] : narrow_[source.index][lane];
    }
    void set(Register target, unsigned lane, uint64_t value) {
        if (target.wide) {
            wide_[target.index][lane] = value;
        } else {
            narrow_[target.index][lane] = static_cast<uint32_t>(value);
        }
    }

    Mask true_lanes(Register predicate) const;

private:
    std::vector<Lanes<uint32_t>> narrow_;
    std::vector<Lanes<uint64_t>> wide_;
};

/// The lanes whose bit 0 is set.
Mask true_lanes(const Lanes<uint32_t>& predicates);

} // namespace bitlathe::ptx
