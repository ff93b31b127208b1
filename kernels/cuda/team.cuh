#pragma once

// A team of adjacent threads shares a block, one part each. Work on the block as a whole is repeated by all
// of them, so every thread ends up with its results. cpu/team.hpp describes the operations. Include
// kernels/lanes.hpp, not this file.

namespace bitlathe::BITLATHE_TARGET {

template <int parts>
BITLATHE_INLINE int own_part() {
    static_assert(32 % parts == 0, "a team must lie within one warp");
    return static_cast<int>(threadIdx.x % parts);
}

#define BITLATHE_FOR_OWN(part, parts) if (const int part = own_part<parts>(); true)

/// What the thread that holds `part` passed in. No thread leaves a kernel early, so the whole warp is here.
template <int parts, class T>
BITLATHE_INLINE T value_of_part(T value, int part) {
    if constexpr (parts == 1) {
        return value;
    } else {
        return __shfl_sync(0xffffffffU, value, part, parts);
    }
}

template <class T, int parts>
class PerPart {
public:
    BITLATHE_INLINE T& operator[](int) { return value_; }
    BITLATHE_INLINE const T& operator[](int) const { return value_; }

    template <class Member>
    BITLATHE_INLINE Array<Member, parts> all(Member T::* member) const {
        Array<Member, parts> result;
        BITLATHE_FOR(part, parts) {
            result[part] = value_of_part<parts>(value_.*member, part);
        }
        return result;
    }

private:
    T value_;
};

// Indexing would move the array from registers to memory.
template <class T, int parts>
BITLATHE_INLINE T own(const Array<T, parts>& values, int part) {
    T result = values[0];
    BITLATHE_FOR(other, parts) {
        result = select(other == part, values[other], result);
    }
    return result;
}

template <int parts, int count, class Add>
BITLATHE_INLINE Floats<count> sum_in_order(Floats<count> sums, Add add) {
    BITLATHE_NO_UNROLL
    for (int part = 0; part < parts; ++part) {
        const Floats<count> mine = add(sums, own_part<parts>());
        BITLATHE_FOR(i, count) {
            sums[i] = value_of_part<parts>(mine[i], part);
        }
    }
    return sums;
}

} // namespace bitlathe::BITLATHE_TARGET
