#pragma once

#include "app/studio/charts/plot_layout.hpp"

#include <memory>
#include <vector>

class QAbstractSeries;
class QChart;
class QGraphicsScene;
class QPainter;
class QXYSeries;

namespace bitlathe::studio::plot {

/// Draws a plot's series with Qt Charts, which no other code uses.
///
/// Qt Charts is given finished pixel positions, so its axes never meet a value that they cannot show. Its
/// scene has no view, so it never gets the mouse presses that crash version 6.4 (QTBUG-118669, QTBUG-115072).
class SeriesRenderer {
public:
    SeriesRenderer();
    ~SeriesRenderer();

    void update(const Plot& plot, const Layout& layout, const Theme& theme);
    void render(QPainter& painter) const;

private:
    struct Layer {
        Style style;
        QAbstractSeries* shape;
        /// The shape itself, or the outline of its area.
        QXYSeries* points;
    };

    void add_layer(Style style);

    std::unique_ptr<QGraphicsScene> scene_;
    QChart* chart_;
    std::vector<Layer> layers_;
};

} // namespace bitlathe::studio::plot
