#include "app/studio/charts/chart_data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bitlathe::studio {

Series keep_worst(const Series& series, int bin_width, Scale scale) {
    Series kept;
    for (const ChartPoint& point : series) {
        if (kept.empty() || kept.back().column / bin_width != point.column / bin_width) {
            kept.push_back(point);
        } else if (scale == Scale::percent ? point.value < kept.back().value
                                           : point.value > kept.back().value) {
            kept.back() = point;
        }
    }
    return kept;
}

ValueRange logarithmic_range(std::span<const Series> all_series) {
    double least = std::numeric_limits<double>::infinity();
    double greatest = 0;
    bool has_zero = false;
    for (const Series& series : all_series) {
        for (const ChartPoint& point : series) {
            if (point.value <= 0) {
                has_zero = true;
            } else if (std::isfinite(point.value)) {
                least = std::min(least, point.value);
                greatest = std::max(greatest, point.value);
            }
        }
    }
    if (greatest == 0) {
        return {1e-7, 1e-3}; // typical of 4-bit types, so that the first points rarely move the axis
    }
    constexpr double margin = 0.05; // in decades; keeps marks off the frame
    return {std::pow(10.0, std::floor(std::log10(least) - margin) - (has_zero ? 1 : 0)),
            std::pow(10.0, std::ceil(std::log10(greatest) + margin))};
}

} // namespace bitlathe::studio
