#include "app/studio/charts/series_renderer.hpp"

#include "app/studio/charts/plot_painter.hpp"

#include <QAreaSeries>
#include <QChart>
#include <QGraphicsScene>
#include <QLineSeries>
#include <QScatterSeries>
#include <QValueAxis>

#include <algorithm>
#include <array>

namespace bitlathe::studio::plot {
namespace {

QScatterSeries::MarkerShape shape_of(Mark mark) {
    constexpr std::array shapes{QScatterSeries::MarkerShapeCircle, QScatterSeries::MarkerShapeRectangle,
                                QScatterSeries::MarkerShapeRotatedRectangle,
                                QScatterSeries::MarkerShapeTriangle, QScatterSeries::MarkerShapeStar};
    return shapes.at(static_cast<std::size_t>(mark));
}

} // namespace

SeriesRenderer::SeriesRenderer() : scene_(std::make_unique<QGraphicsScene>()), chart_(new QChart) {
    scene_->setItemIndexMethod(QGraphicsScene::NoIndex);
    scene_->addItem(chart_);
    chart_->setBackgroundVisible(false);
    chart_->legend()->hide();
    for (const Qt::Alignment side : {Qt::AlignBottom, Qt::AlignLeft}) {
        auto* axis = new QValueAxis;
        axis->hide();
        chart_->addAxis(axis, side);
    }
}

SeriesRenderer::~SeriesRenderer() = default;

void SeriesRenderer::update(const Plot& plot, const Layout& layout, const Theme& theme) {
    if (!std::ranges::equal(layers_, plot.series, {}, &Layer::style, &Series::style)) {
        chart_->removeAllSeries(); // Unlike removeSeries(), this deletes them.
        layers_.clear();
        for (const Series& series : plot.series) {
            add_layer(series.style);
        }
    }

    // The margin keeps the marks and lines that lie on an edge whole. Pixels count downwards, and values up.
    const QRectF area = layout.area.adjusted(-8, -8, 8, 8);
    chart_->resize(area.right(), area.bottom());
    chart_->setPlotArea(area);
    chart_->axes(Qt::Horizontal).front()->setRange(area.left(), area.right());
    chart_->axes(Qt::Vertical).front()->setRange(-area.bottom(), -area.top());
    const QTransform upwards = QTransform::fromScale(1, -1);

    for (std::size_t index = 0; index < layers_.size(); ++index) {
        const Series& series = plot.series[index];
        const PlacedSeries& placed = layout.series[index];
        const Layer& layer = layers_[index];
        if (auto* filled = qobject_cast<QAreaSeries*>(layer.shape)) {
            filled->setPen(pen_of(series, theme));
            filled->setBrush(brush_of(series, theme));
            const QRectF span = placed.shape.boundingRect();
            filled->lowerSeries()->replace({{span.left(), -placed.base}, {span.right(), -placed.base}});
        } else {
            layer.points->setPen(pen_of(series, theme));
        }
        if (auto* scatter = qobject_cast<QScatterSeries*>(layer.shape)) {
            scatter->setBrush(brush_of(series, theme));
            scatter->setMarkerShape(shape_of(series.mark));
            scatter->setMarkerSize(series.size);
        }
        // Qt Charts places a mark up and to the left by half its pen's width.
        const double shift =
            series.style == Style::marks && series.hollow ? layer.points->pen().widthF() / 2 : 0;
        // All at once, because appending points one by one takes quadratic time.
        layer.points->replace(upwards.map(placed.shape.translated(shift, shift)));
        layer.shape->setVisible(!placed.shape.empty());
    }
}

void SeriesRenderer::render(QPainter& painter) const {
    scene_->render(&painter, chart_->geometry(), chart_->geometry());
}

void SeriesRenderer::add_layer(Style style) {
    Layer layer{style};
    if (style == Style::marks) {
        layer.shape = layer.points = new QScatterSeries;
    } else if (style == Style::line || style == Style::steps) {
        layer.shape = layer.points = new QLineSeries;
    } else {
        // An area, because a bar series would make a graphics item for each bar.
        auto* area = new QAreaSeries;
        area->setUpperSeries(new QLineSeries(area));
        area->setLowerSeries(new QLineSeries(area));
        layer.shape = area;
        layer.points = area->upperSeries();
    }
    chart_->addSeries(layer.shape);
    for (QAbstractAxis* axis : chart_->axes()) {
        layer.shape->attachAxis(axis);
    }
    layers_.push_back(layer);
}

} // namespace bitlathe::studio::plot
