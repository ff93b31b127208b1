#pragma once

#include "app/studio/theme.hpp"

#include <QString>

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

// What a chart shows, as plain values. All text is shown as it is, never as HTML.
namespace bitlathe::studio::plot {

struct Range {
    double low = 0;
    double high = 0;

    bool operator==(const Range&) const = default;
};

/// On a logarithmic y axis, values that are not positive are drawn along the floor.
enum class Scale { linear, logarithmic };

struct Tick {
    double value = 0;
    QString label;

    bool operator==(const Tick&) const = default;
};

struct Axis {
    QString title;
    Scale scale = Scale::linear;
    /// Without one, the axis fits the points in view.
    std::optional<Range> range;
    /// In rising order; thinned out where they would touch. Without any, round numbers are chosen.
    std::vector<Tick> ticks;
    /// Writes the round numbers, and the values in tooltips. May be empty.
    std::function<QString(double)> format;
    /// For counts and indices: no ticks between whole numbers.
    bool whole_numbers = false;
};

struct Point {
    double x = 0;
    /// A point that is NaN is not drawn; an infinite one is drawn along the edge.
    double y = 0;
    /// An error bar reaches this far above and below.
    double uncertainty = 0;
    /// Written beside the point, where there is room.
    QString label;
    /// If empty, the chart's describer is asked, or else the coordinates are shown.
    QString tooltip;
};

enum class Style {
    marks,
    line,
    /// Separate bars from the floor, `Series::width` wide and centred on x.
    bars,
    /// A histogram: bins that touch, `Series::width` wide and centred on x, translucent under an outline.
    bins,
    /// The same outline with nothing under it, to lay over another histogram.
    steps,
};

enum class Mark { dot, square, diamond, triangle, star };

/// Which of the points that share a few pixels is drawn, so that outliers show however many points there are.
enum class Keep { all, highest, lowest, extremes };

struct Series {
    /// For the legend, which leaves out series with no name or no points.
    QString name;
    Style style = Style::marks;
    Ink ink = Ink::ours;
    Mark mark = Mark::dot;
    bool hollow = false;
    /// A mark's size in pixels.
    double size = 7;
    /// A bar's or bin's width along x.
    double width = 1;
    Keep keep = Keep::all;
    /// Its marks stand along the floor, whatever their y: for "lossless" or "not measured".
    bool is_on_floor = false;
    /// In rising order of x, except for marks with Keep::all.
    std::vector<Point> points;
};

/// A dashed line across the plot, such as a threshold. The axis makes room for it.
struct Guide {
    double value = 0;
    /// For the legend.
    QString label;
    Ink ink = Ink::error;
};

struct Plot {
    QString title;
    /// A faint line under the title, such as `Estimated from 64 rows`.
    QString note;
    /// Shown in the middle, such as `Fills in during a run`.
    QString message;
    Axis x;
    Axis y;
    /// Later series are drawn over earlier ones.
    std::vector<Series> series;
    std::vector<Guide> guides;
};

/// Indices into Plot::series and Series::points.
struct PointIndex {
    std::size_t series = 0;
    std::size_t point = 0;

    bool operator==(const PointIndex&) const = default;
};

} // namespace bitlathe::studio::plot
