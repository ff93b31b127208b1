#include "app/studio/charts/marks.hpp"

#include <QPainter>

namespace bitlathe::studio {

QColor color_of(Mark mark, const Theme& theme) {
    switch (mark) {
    case Mark::dot:
        return theme.ours;
    case Mark::bar:
        return blend(theme.ours, theme.surface, 0.4);
    case Mark::ring:
        return theme.reference;
    case Mark::diamond:
        return theme.lossless;
    case Mark::alert:
        break;
    }
    return theme.error;
}

void draw_mark(QPainter& painter, Mark mark, const QPointF& center, const Theme& theme) {
    const QColor color = color_of(mark, theme);
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(center);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    switch (mark) {
    case Mark::dot:
        painter.drawEllipse(QPointF(), 3.5, 3.5);
        break;
    case Mark::ring:
        painter.setPen(QPen(color, 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(QPointF(), 4.5, 4.5);
        break;
    case Mark::bar:
        painter.drawRect(QRectF(-3, -5, 6, 10));
        break;
    case Mark::diamond:
        painter.drawPolygon(QPolygonF({{0, -5}, {5, 0}, {0, 5}, {-5, 0}}));
        break;
    case Mark::alert:
        painter.drawPolygon(QPolygonF({{0, -5}, {5, 4}, {-5, 4}}));
        break;
    }
    painter.restore();
}

} // namespace bitlathe::studio
