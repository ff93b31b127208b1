#include "app/studio/charts/tensor_chart.hpp"

#include "app/studio/charts/marks.hpp"

#include <QAreaSeries>
#include <QCategoryAxis>
#include <QChart>
#include <QChartView>
#include <QGraphicsLayout>
#include <QHelpEvent>
#include <QLineSeries>
#include <QLogValueAxis>
#include <QMouseEvent>
#include <QScatterSeries>
#include <QVBoxLayout>

#include <algorithm>
#include <cmath>
#include <utility>

namespace bitlathe::studio {
namespace {

constexpr int pixels_per_mark = 2;
constexpr int pixels_per_bar = 4;
constexpr int pixels_per_tick = 36;
constexpr int points_per_bar = 4;
constexpr ValueRange percent_range{-6, 106};

QAbstractAxis* make_value_axis(Scale scale) {
    if (scale == Scale::logarithmic) {
        auto* axis = new QLogValueAxis;
        axis->setLabelFormat("%.0e");
        return axis;
    }
    auto* axis = new QValueAxis;
    axis->setTickType(QValueAxis::TicksDynamic);
    axis->setTickInterval(25);
    axis->setLabelFormat("%.0f%");
    return axis;
}

QScatterSeries* make_scatter(Mark mark) {
    auto* scatter = new QScatterSeries;
    scatter->setMarkerSize(mark == Mark::dot ? 6 : 10);
    if (mark == Mark::diamond) {
        scatter->setMarkerShape(QScatterSeries::MarkerShapeRotatedRectangle);
    } else if (mark == Mark::alert) {
        scatter->setMarkerShape(QScatterSeries::MarkerShapeTriangle);
    }
    return scatter;
}

// One outline around all the bars: a bar series would make a graphics item for each.
QList<QPointF> bar_outline(const Series& series, int bin_width) {
    QList<QPointF> outline;
    for (const ChartPoint& point : series) {
        const double bin_start = point.column - point.column % bin_width - 0.5;
        const double left = bin_start + 0.15 * bin_width;
        const double right = bin_start + 0.85 * bin_width;
        outline.append({{left, 0}, {left, point.value}, {right, point.value}, {right, 0}});
    }
    return outline;
}

// One value that is not positive would blank a whole series on a logarithmic axis.
QList<QPointF> marks_within(const Series& series, ValueRange range, Scale scale) {
    const double floor = scale == Scale::logarithmic ? range.low * std::pow(range.high / range.low, 0.04) : 0;
    QList<QPointF> marks;
    for (const ChartPoint& point : series) {
        marks.append(QPointF(point.column, point.value > 0 ? std::min(point.value, range.high) : floor));
    }
    return marks;
}

} // namespace

TensorChart::TensorChart(ChartStyle style, QWidget* parent)
    : QWidget(parent),
      style_(std::move(style)),
      series_(style_.series.size()),
      chart_(new QChart),
      view_(new QChartView(chart_)),
      column_axis_(new QCategoryAxis),
      value_axis_(make_value_axis(style_.scale)) {
    // Presses crash Qt Charts 6.4 (QTBUG-118669, QTBUG-115072), so the mouse is handled here instead.
    view_->setAttribute(Qt::WA_TransparentForMouseEvents);
    view_->setFocusPolicy(Qt::NoFocus);
    view_->setFrameShape(QFrame::NoFrame);
    view_->setRenderHint(QPainter::Antialiasing);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(view_);

    chart_->layout()->setContentsMargins(0, 0, 0, 0);
    chart_->setMargins({4, 4, 8, 0});
    chart_->setBackgroundRoundness(0);
    chart_->legend()->hide();
    column_axis_->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
    column_axis_->setTruncateLabels(false);
    value_axis_->setTruncateLabels(false);
    chart_->addAxis(column_axis_, Qt::AlignBottom);
    chart_->addAxis(value_axis_, Qt::AlignLeft);

    for (const SeriesStyle& series : style_.series) {
        add_layer(series);
    }
    threshold_line_ = add_line();
    selection_line_ = add_line();

    apply_palette();
    set_columns({});
}

void TensorChart::set_columns(ChartColumns columns) {
    columns_ = std::move(columns);
    const double right = std::max(columns_.count, 1);
    column_axis_->setRange(-1, right);
    if (style_.threshold) {
        threshold_line_->replace({{-1, *style_.threshold}, {right, *style_.threshold}});
    }
    draw_ticks();
    set_series(std::vector<Series>(layers_.size()));
}

void TensorChart::set_series(std::vector<Series> series) {
    Q_ASSERT(series.size() == layers_.size());
    series_ = std::move(series);
    range_ = style_.scale == Scale::percent ? percent_range : logarithmic_range(series_);
    // A tick that lies on an end of the axis can lose its label to rounding.
    value_axis_->setRange(range_.low * 0.99, range_.high * 1.01);
    draw_series();
    draw_selection();
}

void TensorChart::set_selected_column(std::optional<int> column) {
    selected_ = column;
    draw_selection();
}

int TensorChart::drawn_points(std::size_t series) const {
    return layers_.at(series).points->count() /
           (style_.series[series].mark == Mark::bar ? points_per_bar : 1);
}

QPoint TensorChart::position_of(int column) const {
    const QPointF on_axis = chart_->mapToPosition(QPointF(column, range_.high), selection_line_);
    return view_->mapFromScene(chart_->mapToScene(on_axis.x(), chart_->plotArea().center().y()));
}

bool TensorChart::event(QEvent* event) {
    const bool handled = QWidget::event(event);
    switch (event->type()) {
    case QEvent::MouseButtonPress:
        if (const auto column = column_at(static_cast<QMouseEvent*>(event)->position().toPoint())) {
            Q_EMIT column_clicked(*column);
        }
        break;
    case QEvent::ToolTip: {
        const auto* help = static_cast<QHelpEvent*>(event);
        if (const auto column = column_at(help->pos())) {
            Q_EMIT tooltip_requested(*column, help->globalPos());
            event->accept();
        }
        break;
    }
    case QEvent::Resize:
        draw_ticks();
        draw_series();
        break;
    case QEvent::PaletteChange:
        apply_palette();
        break;
    default:
        break;
    }
    return handled;
}

void TensorChart::add_layer(const SeriesStyle& style) {
    if (style.mark == Mark::bar) {
        auto* outline = new QLineSeries(chart_);
        auto* baseline = new QLineSeries(chart_); // Without one, the area reaches below zero.
        baseline->replace({{0, 0}, {1, 0}});
        layers_.push_back({new QAreaSeries(outline, baseline), outline});
    } else {
        QScatterSeries* scatter = make_scatter(style.mark);
        layers_.push_back({scatter, scatter});
    }
    attach(layers_.back().shape);
}

QLineSeries* TensorChart::add_line() {
    auto* line = new QLineSeries;
    attach(line);
    return line;
}

void TensorChart::attach(QAbstractSeries* series) {
    chart_->addSeries(series);
    series->attachAxis(column_axis_);
    series->attachAxis(value_axis_);
}

void TensorChart::apply_palette() {
    const Theme theme = theme_for(palette());
    chart_->setBackgroundBrush(theme.surface);
    chart_->setBackgroundPen(Qt::NoPen);
    for (QAbstractAxis* axis : chart_->axes()) {
        axis->setLabelsColor(theme.faint_text);
        axis->setLabelsFont(small_font(font()));
        axis->setGridLineColor(theme.grid);
        axis->setLinePenColor(theme.grid);
    }
    selection_line_->setPen(QPen(theme.faint_text, 1));
    threshold_line_->setPen(QPen(theme.error, 1, Qt::DashLine));

    for (std::size_t index = 0; index < layers_.size(); ++index) {
        const Mark mark = style_.series[index].mark;
        const QColor color = color_of(mark, theme);
        if (auto* bars = qobject_cast<QAreaSeries*>(layers_[index].shape)) {
            bars->setPen(Qt::NoPen);
            bars->setBrush(color);
        } else {
            layers_[index].points->setPen(QPen(color, mark == Mark::ring ? 1.5 : 1));
            layers_[index].points->setBrush(mark == Mark::ring ? QColor(Qt::transparent) : color);
        }
    }
}

void TensorChart::draw_ticks() {
    for (const QString& label : column_axis_->categoriesLabels()) {
        column_axis_->remove(label);
    }
    column_axis_->setStartValue(-1);
    const std::size_t stride = columns_.ticks.size() * pixels_per_tick / plot_width() + 1;
    for (std::size_t index = 0; index < columns_.ticks.size(); index += stride) {
        const Tick& tick = columns_.ticks[index];
        column_axis_->append(QString::number(tick.layer), tick.column - 0.5);
    }
}

// Whole series are replaced, because appending points one by one takes quadratic time.
void TensorChart::draw_series() {
    for (std::size_t index = 0; index < layers_.size(); ++index) {
        const bool bars = style_.series[index].mark == Mark::bar;
        const int bin_width = columns_.count * (bars ? pixels_per_bar : pixels_per_mark) / plot_width() + 1;
        const Series kept = keep_worst(series_[index], bin_width, style_.scale);
        layers_[index].points->replace(bars ? bar_outline(kept, bin_width)
                                            : marks_within(kept, range_, style_.scale));
    }
}

void TensorChart::draw_selection() {
    QList<QPointF> line;
    if (selected_) {
        line = {QPointF(*selected_, range_.low), QPointF(*selected_, range_.high)};
    }
    selection_line_->replace(line);
}

// From the widget's width, since the chart lays itself out only later.
int TensorChart::plot_width() const {
    constexpr int labels_width = 70;
    return std::max(width() - labels_width, 100);
}

std::optional<int> TensorChart::column_at(const QPoint& position) const {
    const QPointF in_chart = chart_->mapFromScene(view_->mapToScene(position));
    if (columns_.count == 0 || !chart_->plotArea().contains(in_chart)) {
        return std::nullopt;
    }
    const double column = std::round(chart_->mapToValue(in_chart, selection_line_).x());
    return std::clamp(static_cast<int>(column), 0, columns_.count - 1);
}

} // namespace bitlathe::studio
