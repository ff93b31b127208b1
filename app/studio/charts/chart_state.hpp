#pragma once

#include "app/studio/charts/chart.hpp"
#include "app/studio/charts/plot_painter.hpp"
#include "app/studio/charts/series_renderer.hpp"

class QMenu;
class QToolButton;

namespace bitlathe::studio {

/// The inside of a Chart. chart.cpp paints it, and chart_input.cpp answers the mouse and the keys.
class Chart::State {
public:
    explicit State(Chart& chart);

    struct Placement {
        plot::Heading heading;
        QRectF bounds;
        plot::Layout layout;
    };

    /// Worked out when first needed after a change.
    const Placement& placement();
    const plot::Layout& layout() { return placement().layout; }
    void invalidate();

    [[nodiscard]] const plot::Point& point(plot::PointIndex index) const {
        return plot.series.at(index.series).points.at(index.point);
    }
    std::optional<plot::PointIndex> pick(const QPointF& position) {
        return plot::pick(plot, layout(), position, picking == Picking::nearest_column);
    }
    [[nodiscard]] QString describe(plot::PointIndex index) const;
    /// Returns whether the event was used.
    bool handle(QEvent& event);

    plot::Plot plot;
    Picking picking = Picking::nearest_point;
    Describer describer;
    std::vector<double> cursors;
    bool brushing = false;
    std::optional<plot::Range> brush;
    std::optional<plot::Range> zoom;
    std::optional<plot::PointIndex> hovered;
    /// Where the keyboard is.
    std::optional<plot::PointIndex> current;

    QWidget* controls;
    QToolButton* reset_button;

private:
    static constexpr double zoom_step = 1.5;

    struct Drag {
        double from = 0;
        double to = 0;
        bool pans = false;
        bool has_moved = false;
    };

    void paint();
    void paint_span(QPainter& painter, double left, double right, const Theme& theme);
    void move_mouse(const QMouseEvent& event);
    void release_mouse(const QMouseEvent& event);
    bool turn_wheel(const QWheelEvent& event);
    bool press_key(const QKeyEvent& event);
    void walk(int direction);
    void extend_brush();
    void commit_brush(std::optional<plot::Range> range);
    /// Shows from one share of the present view to another, moved if need be to stay within all of x.
    void show_shares(double low, double high);
    void zoom_by(double factor, double anchor_share);
    void zoom_by_key(double factor);

    Chart& chart_;
    QMenu* menu_;
    plot::SeriesRenderer renderer_;
    std::optional<Placement> placement_;
    bool renderer_is_current_ = false;
    std::optional<Drag> drag_;
    std::optional<double> brush_anchor_;
};

} // namespace bitlathe::studio
