#pragma once

// A block is searched in parts, each with a scale of its own. On a CPU one lane takes all the parts of its
// block in turn. cuda/team.cuh gives each part a thread instead. Include kernels/lanes.hpp, not this file.

namespace bitlathe::BITLATHE_TARGET {

/// Loops over the parts that are the caller's to work on.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define BITLATHE_FOR_OWN(part, parts) for (int part = 0; part < (parts); ++part)

/// One value for each part. Index it only with the caller's own parts.
template <class T, int parts>
class PerPart {
public:
    BITLATHE_INLINE T& operator[](int part) { return values_[part]; }
    BITLATHE_INLINE const T& operator[](int part) const { return values_[part]; }

    /// One member of every part's value. The whole team must make this call.
    template <class Member>
    BITLATHE_INLINE Array<Member, parts> all(Member T::* member) const {
        Array<Member, parts> result;
        for (int part = 0; part < parts; ++part) {
            result[part] = values_[part].*member;
        }
        return result;
    }

private:
    Array<T, parts> values_;
};

/// `values[part]`, for an own part.
template <class T, int parts>
BITLATHE_INLINE T own(const Array<T, parts>& values, int part) {
    return values[part];
}

/// Passes running sums through `add(sums, part)` for every part in order, and gives the team the result.
template <int parts, int count, class Add>
BITLATHE_INLINE Floats<count> sum_in_order(Floats<count> sums, Add add) {
    for (int part = 0; part < parts; ++part) {
        sums = add(sums, part);
    }
    return sums;
}

} // namespace bitlathe::BITLATHE_TARGET
