#include "app/studio/charts/chart_state.hpp"
#include "app/studio/charts/plot_points.hpp"
#include "app/studio/models/text.hpp"

#include <QAccessible>
#include <QApplication>
#include <QMenu>
#include <QToolTip>
#include <QWheelEvent>

#include <algorithm>
#include <cmath>
#include <utility>

namespace bitlathe::studio {

using plot::PointIndex;
using plot::Range;

namespace {

constexpr double narrowest_view = 1e-5; // as a share of all of x

Range between(double one, double other) {
    return {std::min(one, other), std::max(one, other)};
}

} // namespace

bool Chart::State::handle(QEvent& event) {
    switch (event.type()) {
    case QEvent::Paint:
        paint();
        return true;
    case QEvent::Resize:
    case QEvent::LayoutRequest:
    case QEvent::FontChange:
    case QEvent::PaletteChange:
        invalidate();
        return false;
    case QEvent::MouseButtonPress: {
        const auto& press = static_cast<const QMouseEvent&>(event);
        const bool pans = press.button() == Qt::MiddleButton || press.modifiers().testFlag(Qt::ShiftModifier);
        if (press.button() != Qt::RightButton &&
            placement().bounds.adjusted(0, -6, 0, 0).contains(press.position())) {
            drag_ = {press.position().x(), press.position().x(), pans};
        }
        return true;
    }
    case QEvent::MouseMove:
        move_mouse(static_cast<const QMouseEvent&>(event));
        return true;
    case QEvent::MouseButtonRelease:
        release_mouse(static_cast<const QMouseEvent&>(event));
        return true;
    case QEvent::MouseButtonDblClick:
        chart_.set_zoom(std::nullopt);
        return true;
    case QEvent::Leave:
        hovered.reset();
        chart_.update();
        return false;
    case QEvent::Wheel:
        return turn_wheel(static_cast<const QWheelEvent&>(event));
    case QEvent::KeyPress:
        return press_key(static_cast<const QKeyEvent&>(event));
    case QEvent::ContextMenu:
        menu_->popup(static_cast<const QContextMenuEvent&>(event).globalPos());
        return true;
    case QEvent::ToolTip: {
        const auto& help = static_cast<const QHelpEvent&>(event);
        QToolTip::showText(help.globalPos(), plain_tooltip(chart_.tooltip_at(help.pos())), &chart_);
        return true;
    }
    default:
        return false;
    }
}

void Chart::State::move_mouse(const QMouseEvent& event) {
    if (!drag_) {
        const std::optional<PointIndex> picked = pick(event.position());
        if (std::exchange(hovered, picked) != picked) {
            chart_.update();
        }
        return;
    }
    const double before = std::exchange(drag_->to, event.position().x());
    drag_->has_moved |= std::abs(drag_->to - drag_->from) >= QApplication::startDragDistance();
    hovered.reset();
    if (drag_->pans) {
        const double shift = (before - drag_->to) / layout().area.width();
        show_shares(shift, 1 + shift);
    }
    chart_.update();
}

void Chart::State::release_mouse(const QMouseEvent& event) {
    const std::optional<Drag> drag = std::exchange(drag_, std::nullopt);
    chart_.update();
    if (!drag || drag->pans) {
        return;
    }
    const plot::PlacedAxis x = layout().x;
    const auto share_at = [&x](double pixel) {
        return std::clamp((pixel - x.start) / (x.end - x.start), 0.0, 1.0);
    };
    const Range shares = between(share_at(drag->from), share_at(event.position().x()));
    if (!drag->has_moved || shares.low == shares.high) {
        const std::optional<PointIndex> picked = current = pick(event.position());
        commit_brush(std::nullopt);
        if (picked && picked == current) {
            Q_EMIT chart_.point_clicked(picked->series, picked->point);
        }
    } else if (brushing) {
        commit_brush(Range{x.at_share(shares.low), x.at_share(shares.high)});
    } else {
        show_shares(shares.low, shares.high);
    }
}

bool Chart::State::turn_wheel(const QWheelEvent& event) {
    // Otherwise a page of charts could not be scrolled.
    if (!chart_.hasFocus() && !event.modifiers().testFlag(Qt::ControlModifier)) {
        return false;
    }
    const QPointF notches = QPointF(event.angleDelta()) / 120;
    if (std::abs(notches.x()) > std::abs(notches.y())) {
        show_shares(-notches.x() / 8, 1 - notches.x() / 8);
    } else {
        const plot::AxisScale& x = layout().x;
        zoom_by(std::pow(zoom_step, notches.y()), x.share_of(x.at_pixel(event.position().x())));
    }
    return true;
}

bool Chart::State::press_key(const QKeyEvent& event) {
    switch (event.key()) {
    case Qt::Key_Left:
    case Qt::Key_Right: {
        const int direction = event.key() == Qt::Key_Left ? -1 : 1;
        if (event.modifiers().testFlag(Qt::ShiftModifier)) {
            show_shares(direction / 4.0, 1 + direction / 4.0);
        } else {
            walk(direction);
        }
        return true;
    }
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        zoom_by_key(zoom_step);
        return true;
    case Qt::Key_Minus:
        zoom_by_key(1 / zoom_step);
        return true;
    case Qt::Key_0:
        chart_.set_zoom(std::nullopt);
        return true;
    case Qt::Key_Escape:
        if (!brush && !zoom) {
            return false;
        }
        brush ? commit_brush(std::nullopt) : chart_.set_zoom(std::nullopt);
        return true;
    case Qt::Key_Space:
    case Qt::Key_Return:
    case Qt::Key_Enter:
        if (current && brushing && event.key() == Qt::Key_Space) {
            extend_brush();
        } else if (const std::optional<PointIndex> picked = current) {
            Q_EMIT chart_.point_clicked(picked->series, picked->point);
        }
        return true;
    default:
        return false;
    }
}

void Chart::State::walk(int direction) {
    const Range view = layout().x.range;
    const double start = !cursors.empty() ? cursors.front() : direction > 0 ? view.low : view.high;
    const std::optional<PointIndex> next =
        next_point(plot, current, start, direction, picking == Picking::nearest_column);
    if (!next) {
        return;
    }
    current = next;
    if (const double share = layout().x.share_of(point(*next).x); share < 0 || share > 1) {
        show_shares(share - 0.5, share + 0.5);
    }
    if (brush_anchor_) {
        brush = between(*brush_anchor_, point(*next).x);
    }
    chart_.update();
    const QString text = describe(*next);
    QToolTip::showText(chart_.mapToGlobal(chart_.position_of(*next)), plain_tooltip(text), &chart_);
    QAccessibleValueChangeEvent announcement(&chart_, text);
    QAccessible::updateAccessibility(&announcement);
}

void Chart::State::extend_brush() {
    const double x = point(*current).x;
    if (!brush_anchor_) {
        brush_anchor_ = x;
        return;
    }
    const plot::Series& series = plot.series[current->series];
    const double reach =
        series.style == plot::Style::marks || series.style == plot::Style::line ? 0 : series.width / 2;
    const Range centers = between(*brush_anchor_, x);
    commit_brush(Range{centers.low - reach, centers.high + reach});
}

void Chart::State::commit_brush(std::optional<Range> range) {
    brush_anchor_.reset();
    const bool had_one = std::exchange(brush, range).has_value();
    chart_.update();
    if (range) {
        Q_EMIT chart_.brushed(range->low, range->high);
    } else if (had_one) {
        Q_EMIT chart_.brush_cleared();
    }
}

void Chart::State::show_shares(double low, double high) {
    const plot::AxisScale& view = layout().x;
    const plot::AxisScale whole{view.scale, layout().whole};
    const double first = whole.share_of(view.at_share(low));
    const double width = std::max(whole.share_of(view.at_share(high)) - first, narrowest_view);
    if (width >= 1 - narrowest_view / 2) {
        chart_.set_zoom(std::nullopt);
        return;
    }
    const double start = std::clamp(first, 0.0, 1 - width);
    chart_.set_zoom(Range{whole.at_share(start), whole.at_share(start + width)});
}

void Chart::State::zoom_by(double factor, double anchor_share) {
    const double anchor = std::clamp(anchor_share, 0.0, 1.0);
    show_shares(anchor - anchor / factor, anchor + (1 - anchor) / factor);
}

// Towards the keyboard's point or the selection, if that is in view.
void Chart::State::zoom_by_key(double factor) {
    const plot::AxisScale& x = layout().x;
    const double target = current ? point(*current).x : cursors.empty() ? x.at_share(0.5) : cursors.front();
    zoom_by(factor, x.contains(target) ? x.share_of(target) : 0.5);
}

} // namespace bitlathe::studio
