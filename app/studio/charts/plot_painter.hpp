#pragma once

#include "app/studio/charts/plot_layout.hpp"

#include <QBrush>
#include <QPen>

#include <vector>

class QPainter;

// Everything around a plot's series. It is all painted as plain text, which Qt Charts would read as HTML.
namespace bitlathe::studio::plot {

[[nodiscard]] QPen pen_of(const Series& series, const Theme& theme);
[[nodiscard]] QBrush brush_of(const Series& series, const Theme& theme);

/// Where the title, the note and the legend go.
struct Heading {
    struct Entry {
        /// Into the plot's series, or its guides.
        std::size_t index = 0;
        bool is_guide = false;
        QRectF box;
    };

    QRectF title;
    QRectF note;
    std::vector<Entry> legend;
    double bottom = 0;
};

/// `first_row` is the room beside the chart's controls; later rows are `width` wide.
[[nodiscard]] Heading lay_out_heading(const Plot& plot, const QRectF& first_row, double width,
                                      const QFont& font);
void paint_heading(QPainter& painter, const Plot& plot, const Heading& heading, const Theme& theme);

/// What lies under the series: the grid, the axes' labels and the error bars.
void paint_axes(QPainter& painter, const Plot& plot, const Layout& layout, const QRectF& bounds,
                const Theme& theme);
/// What lies over them: the guides, the points' labels and the message.
void paint_annotations(QPainter& painter, const Plot& plot, const Layout& layout, const Theme& theme);

} // namespace bitlathe::studio::plot
