#include "app/studio/charts/chart.hpp"

#include "app/studio/charts/image_export.hpp"
#include "app/studio/charts/plot_painter.hpp"
#include "app/studio/charts/series_renderer.hpp"
#include "app/studio/models/text.hpp"

#include <QAccessible>
#include <QApplication>
#include <QBoxLayout>
#include <QFrame>
#include <QMenu>
#include <QPainter>
#include <QToolButton>
#include <QToolTip>
#include <QWheelEvent>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace bitlathe::studio {

using plot::PointIndex;
using plot::Range;

namespace {

constexpr int margin = 10;
constexpr double zoom_step = 1.5;
constexpr double narrowest_view = 1e-5; // as a share of all of x

Range between(double one, double other) {
    return {std::min(one, other), std::max(one, other)};
}

} // namespace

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

    [[nodiscard]] const plot::Point& point(PointIndex index) const {
        return plot.series.at(index.series).points.at(index.point);
    }
    std::optional<PointIndex> pick(const QPointF& position) {
        return plot::pick(plot, layout(), position, picking == Picking::nearest_column);
    }
    [[nodiscard]] QString describe(PointIndex index) const;
    /// Returns whether the event was used.
    bool handle(QEvent& event);

    plot::Plot plot;
    Picking picking = Picking::nearest_point;
    Describer describer;
    std::vector<double> cursors;
    bool brushing = false;
    std::optional<Range> brush;
    std::optional<Range> zoom;
    std::optional<PointIndex> hovered;
    /// Where the keyboard is.
    std::optional<PointIndex> current;

    QWidget* controls;
    QToolButton* reset_button;

private:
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
    void commit_brush(std::optional<Range> range);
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

Chart::State::State(Chart& chart)
    : controls(new QWidget(&chart)), reset_button(new QToolButton), chart_(chart), menu_(new QMenu(&chart)) {
    menu_->addAction("Zoom &in\t+", &chart, [this] { zoom_by_key(zoom_step); });
    menu_->addAction("Zoom &out\t-", &chart, [this] { zoom_by_key(1 / zoom_step); });
    menu_->addAction("&Reset zoom\t0", &chart, [this] { chart_.set_zoom(std::nullopt); });
    menu_->addSeparator();
    add_export_actions(*menu_, chart);

    reset_button->setText("Reset zoom");
    connect(reset_button, &QToolButton::clicked, &chart, [this] { chart_.set_zoom(std::nullopt); });
    auto* menu_button = new QToolButton;
    menu_button->setText("…");
    menu_button->setAccessibleName("Zoom and export");
    menu_button->setToolTip("Zoom and export");
    connect(menu_button, &QToolButton::clicked, &chart, [this, menu_button] {
        menu_->popup(menu_button->mapToGlobal(menu_button->rect().bottomLeft()));
    });

    auto* row = new QHBoxLayout(controls);
    row->setContentsMargins({});
    row->setSpacing(4);
    for (QToolButton* button : {reset_button, menu_button}) {
        button->setAutoRaise(true);
        button->setFocusPolicy(Qt::NoFocus); // The chart's own keys do the same.
        row->addWidget(button);
    }
    reset_button->hide();
    auto* corner = new QVBoxLayout(&chart);
    corner->setContentsMargins(margin, 3, 3, 3);
    corner->addWidget(controls, 0, Qt::AlignTop | Qt::AlignRight);
    corner->setSizeConstraint(QLayout::SetNoConstraint);
}

const Chart::State::Placement& Chart::State::placement() {
    if (!placement_) {
        const QSize taken = controls->sizeHint();
        const double width = chart_.width() - 2 * margin;
        const plot::Heading heading = lay_out_heading(
            plot, QRectF(margin, 3, width - taken.width(), taken.height()), width, chart_.font());
        const QRectF bounds(QPointF(margin - 2, heading.bottom + 8),
                            QPointF(margin + width - 2, chart_.height() - 4));
        placement_ = {heading, bounds, lay_out(plot, zoom, bounds, QFontMetricsF(small_font(chart_.font())))};
    }
    return *placement_;
}

void Chart::State::invalidate() {
    placement_.reset();
    renderer_is_current_ = false;
    chart_.update();
}

QString Chart::State::describe(PointIndex index) const {
    const plot::Point& described = point(index);
    if (!described.tooltip.isEmpty()) {
        return described.tooltip;
    }
    if (describer) {
        return describer(index);
    }
    const plot::Series& series = plot.series[index.series];
    const auto line_for = [](const plot::Axis& axis, double value) {
        return (axis.title.isEmpty() ? "" : axis.title + ": ") + value_text(axis, value);
    };
    QStringList lines{described.label.isEmpty() ? series.name : described.label,
                      line_for(plot.x, described.x)};
    if (series.place != plot::Place::floor) {
        lines << line_for(series.place == plot::Place::right_axis ? plot.right : plot.y, described.y);
    }
    return lines.join('\n').trimmed();
}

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

void Chart::State::paint() {
    const Theme theme = theme_for(chart_.palette());
    const auto& [heading, bounds, placed] = placement();
    if (!std::exchange(renderer_is_current_, true)) {
        renderer_.update(plot, placed, theme);
    }

    QPainter painter(&chart_);
    painter.fillRect(chart_.rect(), theme.surface);
    painter.setRenderHint(QPainter::Antialiasing);
    paint_heading(painter, plot, heading, theme);
    painter.setFont(small_font(chart_.font()));
    paint_axes(painter, plot, placed, bounds, theme);
    if (drag_ && drag_->has_moved && !drag_->pans) {
        paint_span(painter, drag_->from, drag_->to, theme);
    } else if (brush) {
        paint_span(painter, placed.x.pixel_within(brush->low), placed.x.pixel_within(brush->high), theme);
    }
    renderer_.render(painter);

    // Many selected columns would hide the points, so they are marked along the top only.
    const double cursor_bottom = cursors.size() > 16 ? placed.area.top() + 3 : placed.area.bottom();
    painter.setPen(blend(theme.text, theme.surface, 0.3));
    double last_pixel = -1;
    for (const double x : cursors) {
        const double pixel = std::floor(placed.x.pixel_of(x)) + 0.5;
        if (placed.x.contains(x) && std::exchange(last_pixel, pixel) != pixel) {
            painter.drawLine(QLineF(pixel, placed.area.top() - 3, pixel, cursor_bottom));
        }
    }
    paint_annotations(painter, plot, placed, theme);
    if (is_being_exported(chart_)) {
        return;
    }

    painter.setPen(QPen(theme.text, 1.25));
    for (const std::optional<PointIndex>& ringed : {hovered, chart_.hasFocus() ? current : std::nullopt}) {
        if (ringed && placed.x.contains(point(*ringed).x)) {
            painter.drawEllipse(placed.position_of(plot.series[ringed->series], point(*ringed)), 7, 7);
        }
    }
    if (chart_.hasFocus() && chart_.window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        painter.setPen(chart_.palette().color(QPalette::Highlight));
        painter.drawRect(QRectF(chart_.rect()).adjusted(0.5, 0.5, -0.5, -0.5));
    }
}

void Chart::State::paint_span(QPainter& painter, double left, double right, const Theme& theme) {
    const QRectF& area = layout().area;
    QColor color = theme.accent;
    color.setAlphaF(0.28F);
    painter.fillRect(QRectF(left, area.top(), right - left, area.height()).normalized() & area, color);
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

// Visits every point in order of x, also those that crowding hides. Points in one column count as one.
void Chart::State::walk(int direction) {
    const bool by_column = picking == Picking::nearest_column;
    const auto order = [&](PointIndex index) {
        const auto tie_break = [&](std::size_t value) {
            return by_column ? 0 : direction * static_cast<double>(value);
        };
        return std::tuple(direction * point(index).x, tie_break(index.series), tie_break(index.point));
    };
    const auto is_marks = [](const plot::Series& series) {
        return series.style == plot::Style::marks && !series.points.empty();
    };
    const bool marks_only = !by_column && std::ranges::any_of(plot.series, is_marks);
    const Range view = layout().x.range;
    const double start = !cursors.empty() ? cursors.front() : direction > 0 ? view.low : view.high;
    const auto from =
        current ? order(*current) : std::tuple(direction * start, by_column ? -1.0 : -1e18, 0.0);

    std::optional<PointIndex> next;
    for (std::size_t series = 0; series < plot.series.size(); ++series) {
        const plot::Series& of = plot.series[series];
        for (std::size_t index = 0; index < of.points.size() && (!marks_only || is_marks(of)); ++index) {
            const PointIndex candidate{series, index};
            if (!std::isnan(of.points[index].y) && order(candidate) > from &&
                (!next || order(candidate) <= order(*next))) {
                next = candidate;
            }
        }
    }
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

Chart::Chart(QWidget* parent) : QWidget(parent) {
    state_ = std::make_unique<State>(*this);
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

Chart::~Chart() = default;

void Chart::set_plot(plot::Plot plot) {
    State& state = *state_;
    if (accessibleName() == state.plot.title) { // unless the owner has given it a name
        setAccessibleName(plot.title);
    }
    setAccessibleDescription(QStringList{plot.note, plot.message}.join(' ').trimmed());

    // Indices do not outlast a plot, so the keyboard's point is found again by its position.
    const auto find_again = [&](PointIndex old) {
        std::optional<PointIndex> found;
        for (std::size_t series = 0; series < plot.series.size(); ++series) {
            const std::vector<plot::Point>& points = plot.series[series].points;
            const auto same = std::ranges::find(points, state.point(old).x, &plot::Point::x);
            if (same != points.end() && !std::isnan(same->y) && (!found || found->series != old.series)) {
                found = {series, static_cast<std::size_t>(same - points.begin())};
            }
        }
        return found;
    };
    state.current = state.current ? find_again(*state.current) : std::nullopt;
    state.hovered = state.hovered ? find_again(*state.hovered) : std::nullopt;
    state.plot = std::move(plot);
    state.invalidate();
    set_zoom(state.zoom); // which a logarithmic axis may no longer be able to show
}

const plot::Plot& Chart::plot() const {
    return state_->plot;
}

void Chart::set_picking(Picking picking) {
    state_->picking = picking;
}

void Chart::set_describer(Describer describer) {
    state_->describer = std::move(describer);
}

void Chart::add_control(QWidget* control) {
    auto* row = static_cast<QBoxLayout*>(state_->controls->layout());
    row->insertWidget(row->count() - 1, control);
    state_->invalidate();
}

void Chart::set_cursors(std::vector<double> xs) {
    std::ranges::sort(xs);
    if (state_->current && xs != state_->cursors &&
        !std::ranges::binary_search(xs, state_->point(*state_->current).x)) {
        state_->current.reset(); // so that the keyboard goes on from the new selection
    }
    state_->cursors = std::move(xs);
    update();
}

void Chart::set_brushing(bool on) {
    state_->brushing = on;
}

void Chart::set_brush(std::optional<Range> range) {
    state_->brush = range;
    update();
}

std::optional<Range> Chart::brush() const {
    return state_->brush;
}

void Chart::set_zoom(std::optional<Range> range) {
    const bool is_drawable =
        !range || (range->low < range->high && (plot().x.scale == plot::Scale::linear || range->low > 0));
    if (!is_drawable) {
        range.reset();
    }
    if (std::exchange(state_->zoom, range) != range) {
        state_->reset_button->setVisible(range.has_value());
        state_->invalidate();
        Q_EMIT zoom_changed();
    }
}

std::optional<Range> Chart::zoom() const {
    return state_->zoom;
}

QPoint Chart::position_of(PointIndex index) const {
    return state_->layout().position_of(plot().series.at(index.series), state_->point(index)).toPoint();
}

QPoint Chart::position_of(double x, double y) const {
    return state_->layout().position_of({}, {x, y}).toPoint();
}

std::size_t Chart::drawn_points(std::size_t series) const {
    return state_->layout().series.at(series).drawn.size();
}

QString Chart::tooltip_at(const QPoint& position) const {
    if (const std::optional<PointIndex> picked = state_->pick(position)) {
        return state_->describe(*picked);
    }
    return state_->placement().heading.note.contains(position) ? plot().note : QString();
}

QSize Chart::sizeHint() const {
    return {420, 200};
}

QSize Chart::minimumSizeHint() const {
    return {200, 130};
}

bool Chart::event(QEvent* event) {
    if (state_ && state_->handle(*event)) {
        event->accept();
        return true;
    }
    return QWidget::event(event);
}

QWidget* framed(Chart* chart) {
    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    auto* layout = new QVBoxLayout(frame);
    layout->setContentsMargins({});
    layout->addWidget(chart);
    return frame;
}

} // namespace bitlathe::studio
