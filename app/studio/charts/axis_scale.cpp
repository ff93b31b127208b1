#include "app/studio/charts/axis_scale.hpp"

#include <QStringList>

#include <algorithm>
#include <cmath>

namespace bitlathe::studio::plot {
namespace {

constexpr double slack = 1e-9; // keeps a tick that lies on an end of the range

// The multiples of `step` in the range.
std::vector<double> multiples(Range range, double step) {
    const double first = std::ceil(range.low / step - slack);
    const double count = std::floor(range.high / step + slack) - first + 1;
    std::vector<double> values;
    for (int index = 0; index < std::min(count, 1000.0); ++index) {
        values.push_back((first + index) * step + 0.0); // the sum turns -0 into 0
    }
    return values;
}

std::vector<double> linear_values(Range range, double most_steps, bool whole_numbers) {
    const double least_step = std::max((range.high - range.low) / most_steps, whole_numbers ? 1.0 : 0.0);
    const double decade = std::pow(10.0, std::floor(std::log10(least_step)));
    for (const double factor : {1, 2, 5}) {
        if (factor * decade >= least_step * (1 - slack)) {
            return multiples(range, factor * decade);
        }
    }
    return multiples(range, 10 * decade);
}

std::vector<double> logarithmic_values(Range range, double most_steps, bool whole_numbers) {
    const Range exponents{std::log10(range.low), std::log10(range.high)};
    const double decades = exponents.high - exponents.low;
    if (decades < 0.8) {
        return linear_values(range, most_steps * 0.75, whole_numbers);
    }
    const double steps_per_decade = most_steps / decades;
    const double stride = std::ceil(1 / steps_per_decade);
    std::vector<double> factors{1};
    if (steps_per_decade >= 3.3) {
        factors = {1, 2, 5};
    } else if (steps_per_decade >= 2.1) {
        factors = {1, 3};
    }
    std::vector<double> values;
    for (const double exponent : multiples({exponents.low - 1, exponents.high}, stride)) {
        for (const double factor : factors) {
            const double value = factor * std::pow(10.0, exponent);
            if (value >= range.low * (1 - slack) && value <= range.high * (1 + slack) &&
                (!whole_numbers || value >= 1)) {
                values.push_back(value);
            }
        }
    }
    return values;
}

bool needs_exponent(double value) {
    return value != 0 && (std::abs(value) < 1e-3 * (1 - slack) || std::abs(value) >= 1e6);
}

// Such as `2.5e-7`.
QString with_exponent(double value, int digits) {
    const QStringList parts = QString::number(value, 'e', digits - 1).split('e');
    if (value == 0 || parts.size() != 2) {
        return QString::number(value);
    }
    return QString::number(parts[0].toDouble(), 'g', digits) + 'e' + QString::number(parts[1].toInt());
}

std::vector<Tick> thinned(const std::vector<Tick>& ticks, const AxisScale& scale, double spacing) {
    std::vector<Tick> visible;
    std::ranges::copy_if(ticks, std::back_inserter(visible),
                         [&](const Tick& tick) { return scale.contains(tick.value); });
    for (std::size_t stride = 1;; stride += stride / 8 + 1) {
        std::vector<Tick> kept;
        for (std::size_t index = 0; index < visible.size(); index += stride) {
            kept.push_back(visible[index]);
        }
        const auto touch = [&](const Tick& left, const Tick& right) {
            return std::abs(scale.pixel_of(right.value) - scale.pixel_of(left.value)) < spacing;
        };
        if (std::ranges::adjacent_find(kept, touch) == kept.end()) {
            return kept;
        }
    }
}

} // namespace

void Extent::add(double value) {
    if (std::isfinite(value) && (scale_ == Scale::linear || value > 0)) {
        range_ = {std::min(range_.low, value), std::max(range_.high, value)};
    }
}

Range Extent::padded(double share) const {
    if (is_empty()) {
        return scale_ == Scale::linear ? Range{0, 1} : Range{1, 10};
    }
    const double size = std::max(std::abs(range_.low), std::abs(range_.high));
    if (range_.high - range_.low <= size * slack) {
        const double reach = size == 0 ? 1 : size / 10;
        return {range_.low - reach, range_.high + reach};
    }
    const AxisScale exact{scale_, range_};
    return {exact.at_share(-share), exact.at_share(1 + share)};
}

double AxisScale::share_of(double value) const {
    if (scale == Scale::linear) {
        return (value - range.low) / (range.high - range.low);
    }
    return (std::log(std::max(value, 0.0)) - std::log(range.low)) /
           (std::log(range.high) - std::log(range.low));
}

double AxisScale::at_share(double share) const {
    return scale == Scale::linear ? std::lerp(range.low, range.high, share)
                                  : std::exp(std::lerp(std::log(range.low), std::log(range.high), share));
}

double AxisScale::pixel_within(double value) const {
    return start + std::clamp(share_of(value), 0.0, 1.0) * (end - start);
}

std::vector<Tick> choose_ticks(const Axis& axis, const AxisScale& scale, double spacing) {
    if (!axis.ticks.empty()) {
        return thinned(axis.ticks, scale, spacing);
    }
    const double most_steps = std::max(std::abs(scale.end - scale.start) / spacing, 2.5);
    const std::vector<double> values = scale.scale == Scale::linear
                                           ? linear_values(scale.range, most_steps, axis.whole_numbers)
                                           : logarithmic_values(scale.range, most_steps, axis.whole_numbers);
    const bool exponents = std::ranges::any_of(values, needs_exponent);
    constexpr int digits = 9; // enough for any zoom, and few enough to hide rounding
    std::vector<Tick> ticks;
    ticks.reserve(values.size());
    for (const double value : values) {
        ticks.push_back({value, axis.format ? axis.format(value)
                                : exponents ? with_exponent(value, digits)
                                            : QString::number(value, 'g', digits)});
    }
    return ticks;
}

QString value_text(const Axis& axis, double value) {
    if (axis.format) {
        return axis.format(value);
    }
    if (axis.whole_numbers) {
        return QString::number(value, 'f', 0);
    }
    return needs_exponent(value) ? with_exponent(value, 4) : QString::number(value, 'g', 6);
}

} // namespace bitlathe::studio::plot
