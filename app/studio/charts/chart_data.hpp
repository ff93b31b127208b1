#pragma once

#include <QString>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace bitlathe::studio {

enum class Scale {
    logarithmic, ///< Positive values, where higher is worse. Zeros are drawn along the floor.
    percent,     ///< Values from 0 to 100, where lower is worse.
};

/// How a series is drawn. Marks differ in shape as well as in colour.
enum class Mark { dot, ring, bar, diamond, alert };

struct SeriesStyle {
    QString name;
    Mark mark = Mark::dot;
};

/// What stays the same for the life of a chart.
struct ChartStyle {
    Scale scale = Scale::logarithmic;
    /// Later series are drawn over earlier ones.
    std::vector<SeriesStyle> series;
    std::optional<double> threshold;
};

struct Tick {
    int column = 0;
    std::int64_t layer = 0;
};

/// The horizontal axis: a column for each charted tensor, and a tick where each layer starts.
struct ChartColumns {
    int count = 0;
    std::vector<Tick> ticks;
};

struct ChartPoint {
    int column = 0;
    double value = 0;

    bool operator==(const ChartPoint&) const = default;
};

/// In order of column.
using Series = std::vector<ChartPoint>;

struct ValueRange {
    double low = 0;
    double high = 0;
};

/// Keeps the worst point of every `bin_width` columns, so that an outlier shows however many tensors there
/// are.
[[nodiscard]] Series keep_worst(const Series& series, int bin_width, Scale scale);

/// Whole powers of ten around the positive values, with room below them if any value is zero.
[[nodiscard]] ValueRange logarithmic_range(std::span<const Series> all_series);

} // namespace bitlathe::studio
