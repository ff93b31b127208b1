#pragma once

#include "app/studio/charts/axis_scale.hpp"

#include <QFontMetricsF>
#include <QPolygonF>
#include <QRectF>

#include <optional>
#include <vector>

namespace bitlathe::studio::plot {

struct PlacedAxis : AxisScale {
    std::vector<Tick> ticks;
};

/// A series reduced to the screen.
struct PlacedSeries {
    /// The indices of the points that are drawn.
    std::vector<std::size_t> drawn;
    /// In pixels, within the plot's area: the centres of marks, or the corners of a line or an outline.
    QPolygonF shape;
    /// The pixel that bars and bins stand on.
    double base = 0;
};

/// Where everything in a plot goes.
struct Layout {
    /// Inside the axes.
    QRectF area;
    /// All of x, whatever the zoom.
    Range whole;
    PlacedAxis x;
    PlacedAxis y;
    std::vector<PlacedSeries> series;

    [[nodiscard]] QPointF position_of(const Series& of, const Point& point) const;
};

/// Fits the axes with their labels into `bounds`.
[[nodiscard]] Layout lay_out(const Plot& plot, std::optional<Range> zoom, const QRectF& bounds,
                             const QFontMetricsF& metrics);

/// The mark nearest to a position, if it is close. Otherwise, `by_column`, the drawn point nearest in x.
[[nodiscard]] std::optional<PointIndex> pick(const Plot& plot, const Layout& layout, const QPointF& position,
                                             bool by_column);

} // namespace bitlathe::studio::plot
