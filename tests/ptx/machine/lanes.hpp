#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <stdexcept>

namespace bitlathe::ptx {

inline constexpr unsigned warp_size = 32;

/// A set of a warp's threads, one bit each.
using Mask = uint32_t;
inline constexpr Mask all_lanes = ~Mask{0};

template <class T>
using Lanes = std::array<T, warp_size>;

constexpr Mask lane_bit(unsigned lane) {
    return Mask{1} << lane;
}

constexpr unsigned first_lane(Mask mask) {
    return static_cast<unsigned>(std::countr_zero(mask));
}

/// The lanes of a mask as a range, lowest first.
class LanesOf {
public:
    explicit LanesOf(Mask mask) : rest_{mask} {}

    LanesOf begin() const { return *this; }
    static LanesOf end() { return LanesOf{0}; }
    unsigned operator*() const { return first_lane(rest_); }
    void operator++() { rest_ &= rest_ - 1; }
    bool operator==(const LanesOf&) const = default;

private:
    Mask rest_;
};

/// Something that a kernel must not do. The launch adds where it happened.
class Fault : public std::runtime_error {
public:
    enum class Kind { Address, Alignment, Other };

    Fault(Kind fault_kind, const std::string& what) : std::runtime_error{what}, kind{fault_kind} {}

    Kind kind;
};

} // namespace bitlathe::ptx
