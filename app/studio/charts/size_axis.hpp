#pragma once

#include "app/studio/charts/plot.hpp"

#include <cmath>
#include <cstdint>

namespace bitlathe::studio {

/// File sizes along an axis, in the unit that suits the largest, so that the ticks are round.
class SizeAxis {
public:
    explicit SizeAxis(std::uint64_t largest) : in_gib_(largest >= 2 * gib) {}

    [[nodiscard]] double value_of(std::uint64_t bytes) const { return static_cast<double>(bytes) / unit(); }
    [[nodiscard]] std::uint64_t bytes_at(double value) const {
        return static_cast<std::uint64_t>(std::llround(value * unit()));
    }
    [[nodiscard]] plot::Axis axis() const {
        return {.format = [suffix = QString(in_gib_ ? " GiB" : " MiB")](double value) {
            return QString::number(value) + suffix;
        }};
    }

private:
    static constexpr std::uint64_t gib = std::uint64_t{1} << 30;

    [[nodiscard]] double unit() const { return in_gib_ ? gib : gib >> 10; }

    bool in_gib_;
};

} // namespace bitlathe::studio
