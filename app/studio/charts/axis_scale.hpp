#pragma once

#include "app/studio/charts/plot.hpp"

#include <limits>
#include <vector>

namespace bitlathe::studio::plot {

/// The least and greatest of the values that a scale can show.
class Extent {
public:
    explicit Extent(Scale scale) : scale_(scale) {}

    /// Passes over what is not finite, or not positive on a logarithmic scale.
    void add(double value);
    /// Wider at both ends by this share, and never empty.
    [[nodiscard]] Range padded(double share) const;
    [[nodiscard]] bool is_empty() const { return range_.low > range_.high; }
    [[nodiscard]] Range range() const { return range_; }

private:
    Scale scale_;
    Range range_{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
};

/// Lays a range of values along a stretch of pixels.
struct AxisScale {
    Scale scale = Scale::linear;
    Range range{0, 1};
    /// The pixels of `range.low` and `range.high`.
    double start = 0;
    double end = 1;

    /// 0 at `range.low` and 1 at `range.high`.
    [[nodiscard]] double share_of(double value) const;
    [[nodiscard]] double at_share(double share) const;
    [[nodiscard]] double pixel_of(double value) const { return start + share_of(value) * (end - start); }
    /// The same, but a value out of range stays at the nearer end.
    [[nodiscard]] double pixel_within(double value) const;
    [[nodiscard]] double at_pixel(double pixel) const { return at_share((pixel - start) / (end - start)); }
    [[nodiscard]] bool contains(double value) const { return value >= range.low && value <= range.high; }
};

/// The axis's own ticks or else round numbers, within the scale's range and about `spacing` pixels apart or
/// more.
[[nodiscard]] std::vector<Tick> choose_ticks(const Axis& axis, const AxisScale& scale, double spacing);

/// One value, as a tooltip shows it.
[[nodiscard]] QString value_text(const Axis& axis, double value);

} // namespace bitlathe::studio::plot
