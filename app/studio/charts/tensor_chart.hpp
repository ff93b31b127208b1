#pragma once

#include "app/studio/charts/chart_data.hpp"

#include <QWidget>

#include <optional>
#include <vector>

class QAbstractAxis;
class QAbstractSeries;
class QCategoryAxis;
class QChart;
class QChartView;
class QLineSeries;
class QXYSeries;

namespace bitlathe::studio {

/// A value for each tensor, in columns. This is the only class that uses Qt Charts.
class TensorChart : public QWidget {
    Q_OBJECT

public:
    explicit TensorChart(ChartStyle style, QWidget* parent = nullptr);

    /// Also removes every point.
    void set_columns(ChartColumns columns);
    /// Takes one series for each in the style. Each call redraws the chart, so batch the changes.
    void set_series(std::vector<Series> series);
    void set_selected_column(std::optional<int> column);

    /// How many points of a series are on screen, which is fewer than were given when columns are crowded.
    [[nodiscard]] int drawn_points(std::size_t series) const;
    [[nodiscard]] QPoint position_of(int column) const;

Q_SIGNALS:
    void column_clicked(int column);
    void tooltip_requested(int column, const QPoint& global_position);

protected:
    bool event(QEvent* event) override;

private:
    struct Layer {
        QAbstractSeries* shape;
        /// The shape itself, or the outline of its bars.
        QXYSeries* points;
    };

    void add_layer(const SeriesStyle& style);
    QLineSeries* add_line();
    void attach(QAbstractSeries* series);
    void apply_palette();
    void draw_ticks();
    void draw_series();
    void draw_selection();
    [[nodiscard]] int plot_width() const;
    [[nodiscard]] std::optional<int> column_at(const QPoint& position) const;

    ChartStyle style_;
    ChartColumns columns_;
    std::vector<Series> series_;
    std::optional<int> selected_;
    ValueRange range_;

    QChart* chart_;
    QChartView* view_;
    QCategoryAxis* column_axis_;
    QAbstractAxis* value_axis_;
    QLineSeries* selection_line_ = nullptr;
    QLineSeries* threshold_line_ = nullptr;
    std::vector<Layer> layers_;
};

} // namespace bitlathe::studio
