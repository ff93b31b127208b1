#include "app/studio/views/grid/layer_grid_view.hpp"

#include "app/studio/charts/image_export.hpp"
#include "app/studio/models/text.hpp"

#include <QAccessible>
#include <QHelpEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QToolTip>

#include <algorithm>
#include <cmath>
#include <utility>

namespace bitlathe::studio {
namespace {

constexpr int header = GridCells::header;
constexpr int margin = 8;
constexpr double narrowest_cell = 4;
constexpr double widest_cell = 110;
constexpr double tallest_cell = 52;

} // namespace

LayerGridView::LayerGridView(Workspace& workspace, std::function<QString(std::size_t)> describe,
                             QWidget* parent)
    : QAbstractScrollArea(parent), workspace_(workspace), describe_(std::move(describe)) {
    setAccessibleName("Grid of layers by roles");
    setAccessibleDescription(
        "The arrows move, Shift extends the selection, Shift and Space selects a role, Ctrl "
        "and Space a layer, and Enter sets the type.");
    viewport()->setAccessibleName(accessibleName());
    setFont(small_font(font()));
    connect(&workspace, &Workspace::selection_changed, this, &LayerGridView::follow_selection);
}

void LayerGridView::set_cells(GridCells cells) {
    cells_ = std::move(cells);
    anchor_ = cursor_ = {};
    is_dragging_ = false;
    lay_out();
    follow_selection();
}

void LayerGridView::set_colors(GridColors colors) {
    colors_ = std::move(colors);
    lay_out();
}

QRect LayerGridView::box_of(Cell cell) const {
    const auto x = [&](int column) {
        return body_.left() + static_cast<int>(column * cell_size_.width()) - horizontalScrollBar()->value();
    };
    const auto y = [&](int row) {
        return body_.top() + static_cast<int>(row * cell_size_.height()) - verticalScrollBar()->value();
    };
    QRect box(QPoint(x(cell.column), y(cell.row)), QPoint(x(cell.column + 1) - 1, y(cell.row + 1) - 1));
    if (cell.row == header) {
        box.setTop(0);
        box.setBottom(body_.top() - 1);
    } else if (cell.row < cells_.row_count() &&
               cells_.rows()[static_cast<std::size_t>(cell.row)].is_one_tensor) {
        box.setLeft(body_.left());
        box.setRight(body_.right());
    }
    if (cell.column == header) {
        box.setLeft(0);
        box.setRight(body_.left() - 1);
    }
    return box;
}

void LayerGridView::lay_out() {
    const QFontMetrics metrics = fontMetrics();
    const QRect room = viewport()->rect().adjusted(margin, margin / 2, -margin, -margin);
    int label_width = metrics.horizontalAdvance("layer");
    for (const GridCells::Row& row : cells_.rows()) {
        if (label_width < room.width() / 3) {
            label_width = std::max(label_width, metrics.horizontalAdvance(row.label));
        }
    }
    const int legend = legend_height(colors_, room.width(), metrics);
    body_ = room.adjusted(std::min(label_width, room.width() / 3) + margin, metrics.height() + 4, 0,
                          -legend - margin);

    const int rows = std::max(cells_.row_count(), 1);
    const double widest = cells_.layers().empty() ? body_.width() : widest_cell;
    cell_size_ = {std::max(std::min(static_cast<double>(body_.width()) / cells_.column_count(), widest),
                           narrowest_cell),
                  std::max(std::min(std::floor(static_cast<double>(body_.height()) / rows), tallest_cell),
                           metrics.height() + 1.0)};
    const QSize whole(static_cast<int>(cell_size_.width() * cells_.column_count()),
                      static_cast<int>(cell_size_.height() * rows));
    body_.setSize(body_.size().boundedTo(whole).expandedTo({1, 1}));
    legend_ = QRect(room.left(), body_.bottom() + 1 + margin, room.width(), legend);

    horizontalScrollBar()->setRange(0, whole.width() - body_.width());
    horizontalScrollBar()->setPageStep(body_.width());
    horizontalScrollBar()->setSingleStep(20);
    verticalScrollBar()->setRange(0, whole.height() - body_.height());
    verticalScrollBar()->setPageStep(body_.height());
    verticalScrollBar()->setSingleStep(static_cast<int>(cell_size_.height()));
    viewport()->update();
}

void LayerGridView::follow_selection() {
    viewport()->update();
    if (is_selecting_ || !workspace_.current_tensor()) {
        return;
    }
    if (const std::optional<Cell> cell = cells_.cell_of(*workspace_.current_tensor())) {
        anchor_ = cursor_ = *cell;
        reveal(*cell);
    }
}

bool LayerGridView::viewportEvent(QEvent* event) {
    if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const std::optional<Cell> cell = cell_at(help->pos());
        QString text;
        if (const auto tensor = cell ? cells_.tensor_at(*cell) : std::nullopt) {
            text = describe_(*tensor);
        } else if (cell && cell->row != header && cell->column == header) {
            text = cells_.rows()[static_cast<std::size_t>(cell->row)].label;
        } else if (cell && cell->row == header && cell->column != header && !cells_.layers().empty()) {
            text = QString("Layer %1").arg(cells_.layers()[static_cast<std::size_t>(cell->column)]);
        }
        QToolTip::showText(help->globalPos(), plain_tooltip(text), viewport());
        return true;
    }
    if (event->type() == QEvent::Resize) {
        lay_out();
    }
    return QAbstractScrollArea::viewportEvent(event);
}

void LayerGridView::paintEvent(QPaintEvent* /*event*/) {
    const Theme theme = theme_for(palette());
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme.surface);
    if (cells_.rows().empty()) {
        painter.setPen(theme.faint_text);
        painter.drawText(viewport()->rect(), Qt::AlignCenter, "No tensor can be quantized.");
        return;
    }
    const auto [first, last] = visible_cells();
    const int gap = cell_size_.width() >= 16 ? 2 : cell_size_.width() >= 7 ? 1 : 0;
    for (int row = first.row; row <= last.row; ++row) {
        const GridCells::Row& own = cells_.rows()[static_cast<std::size_t>(row)];
        for (auto cell = own.tensors.lower_bound(own.is_one_tensor ? 0 : first.column);
             cell != own.tensors.end() && cell->first <= last.column; ++cell) {
            const QRect box = box_of({row, cell->first}).adjusted(0, 0, -gap, -std::max(gap, 1));
            paint_cell(painter, box & body_, colors_.cells.at(cell->second), theme);
        }
    }
    paint_headers(painter, theme);
    paint_legend(painter, legend_, colors_, theme);
    if (!is_being_exported(*viewport())) {
        paint_selection(painter, theme);
    }
}

void LayerGridView::paint_headers(QPainter& painter, const Theme& theme) const {
    const QFontMetrics metrics = fontMetrics();
    const auto [first, last] = visible_cells();
    painter.setPen(theme.text);
    for (int row = first.row; row <= last.row; ++row) {
        const QRect box = box_of({row, header}).adjusted(margin - 2, 0, -margin, -1);
        if (box.center().y() >= body_.top() && box.center().y() <= body_.bottom()) {
            painter.drawText(box, Qt::AlignRight | Qt::AlignVCenter,
                             metrics.elidedText(cells_.rows()[static_cast<std::size_t>(row)].label,
                                                Qt::ElideMiddle, box.width()));
        }
    }
    if (cells_.layers().empty()) {
        return;
    }
    painter.setPen(theme.faint_text);
    painter.drawText(box_of({header, header}).adjusted(0, 0, -margin - 4, -2),
                     Qt::AlignRight | Qt::AlignBottom, "layer");
    const int label_width = metrics.horizontalAdvance(QString::number(cells_.layers().back())) + 6;
    int stride = 1;
    while (stride * cell_size_.width() < label_width) {
        stride *= 2;
    }
    for (int column = (first.column + stride - 1) / stride * stride; column <= last.column;
         column += stride) {
        const QRect box = box_of({header, column});
        painter.drawText(QRect(box.center().x() - label_width, 0, 2 * label_width, box.height() - 2),
                         Qt::AlignHCenter | Qt::AlignBottom,
                         QString::number(cells_.layers()[static_cast<std::size_t>(column)]));
    }
}

// One outline around each selected region, so that small cells keep their colours.
void LayerGridView::paint_selection(QPainter& painter, const Theme& theme) const {
    std::vector<bool> selected(colors_.cells.size());
    for (const std::size_t tensor : workspace_.selected()) {
        selected.at(tensor) = true;
    }
    const auto is_selected = [&](int row, int column) {
        const std::optional<std::size_t> tensor = cells_.tensor_at({row, column});
        return tensor && selected[*tensor];
    };
    QList<QLine> outline;
    const auto [first, last] = visible_cells();
    for (int row = first.row; row <= last.row; ++row) {
        for (int column = first.column; column <= last.column; ++column) {
            if (!is_selected(row, column)) {
                continue;
            }
            const QRect across = box_of({header, column});
            const QRect down = box_of({row, header});
            const QRect box(QPoint(across.left() - 1, down.top() - 1), QPoint(across.right(), down.bottom()));
            for (const auto& [beyond, side] :
                 {std::pair{Cell{row - 1, column}, QLine(box.topLeft(), box.topRight())},
                  {Cell{row + 1, column}, QLine(box.bottomLeft(), box.bottomRight())},
                  {Cell{row, column - 1}, QLine(box.topLeft(), box.bottomLeft())},
                  {Cell{row, column + 1}, QLine(box.topRight(), box.bottomRight())}}) {
                if (!is_selected(beyond.row, beyond.column)) {
                    outline.append(side);
                }
            }
        }
    }
    painter.setClipRect(body_.adjusted(-3, -3, 2, 2));
    painter.setPen(QPen(theme.surface, cell_size_.width() >= 16 ? 4 : 2));
    painter.drawLines(outline);
    painter.setPen(QPen(theme.text, 2));
    painter.drawLines(outline);
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        const std::optional<std::size_t> tensor = cells_.tensor_at(cursor_);
        const bool is_colored = tensor && colors_.cells[*tensor].state == Reading::State::complete;
        painter.setPen(
            QPen(is_colored ? text_color_on(colors_.cells[*tensor].color) : theme.text, 1, Qt::DotLine));
        painter.drawRect(cell_size_.width() >= 16 ? box_of(cursor_).adjusted(2, 2, -6, -6) : box_of(cursor_));
    }
}

std::pair<LayerGridView::Cell, LayerGridView::Cell> LayerGridView::visible_cells() const {
    return {cell_near(body_.topLeft()), cell_near(body_.bottomRight())};
}

LayerGridView::Cell LayerGridView::cell_near(const QPoint& position) const {
    const QPoint within =
        position - body_.topLeft() + QPoint(horizontalScrollBar()->value(), verticalScrollBar()->value());
    // box_of() rounds edges down, so a pixel belongs to the cell that its far side lies in.
    const auto index = [](int pixel, double size, int count) {
        return std::clamp(static_cast<int>((pixel + 0.999) / size), 0, std::max(count - 1, 0));
    };
    return {index(within.y(), cell_size_.height(), cells_.row_count()),
            index(within.x(), cell_size_.width(), cells_.column_count())};
}

std::optional<LayerGridView::Cell> LayerGridView::cell_at(const QPoint& position) const {
    if (cells_.rows().empty() || position.x() > body_.right() || position.y() > body_.bottom()) {
        return std::nullopt;
    }
    const Cell near = cell_near(position);
    return Cell{position.y() < body_.top() ? header : near.row,
                position.x() < body_.left() ? header : near.column};
}

void LayerGridView::select_to(Cell cell) {
    cursor_ = {cell.row == header ? cursor_.row : cell.row,
               cell.column == header ? cursor_.column : cell.column};
    std::vector<std::size_t> tensors = cells_.tensors_between(anchor_, cell);
    tensors.insert(tensors.end(), kept_.begin(), kept_.end());
    std::ranges::sort(tensors);
    tensors.erase(std::ranges::unique(tensors).begin(), tensors.end());
    const QScopedValueRollback selecting(is_selecting_, true);
    workspace_.select_all(std::move(tensors), cells_.tensor_at(cursor_));
    viewport()->update();
}

void LayerGridView::reveal(Cell cell) {
    const QRect box = box_of(cell);
    const auto scroll = [](QScrollBar* bar, int before, int beyond) {
        bar->setValue(bar->value() + (before < 0 ? before : std::max(beyond, 0)));
    };
    scroll(horizontalScrollBar(), box.left() - body_.left(), box.right() - body_.right());
    scroll(verticalScrollBar(), box.top() - body_.top(), box.bottom() - body_.bottom());
}

void LayerGridView::mousePressEvent(QMouseEvent* event) {
    is_dragging_ = false;
    const std::optional<Cell> cell = cell_at(event->position().toPoint());
    if (!cell) {
        return;
    }
    const std::vector<std::size_t> hit = cells_.tensors_between(*cell, *cell);
    std::vector<std::size_t> others = workspace_.selected();
    const bool was_selected = std::erase_if(others, [&](std::size_t tensor) {
                                  return std::ranges::count(hit, tensor) > 0;
                              }) == hit.size();
    const bool adds = event->modifiers().testFlag(Qt::ControlModifier);
    if (was_selected && event->button() == Qt::RightButton) {
        return; // The menu is for the whole selection.
    }
    if (was_selected && adds) {
        workspace_.select_all(std::move(others), workspace_.current_tensor());
        return;
    }
    kept_ = adds ? std::move(others) : std::vector<std::size_t>{};
    if (!event->modifiers().testFlag(Qt::ShiftModifier)) {
        anchor_ = *cell;
    }
    select_to(*cell);
    is_dragging_ = true;
}

void LayerGridView::mouseMoveEvent(QMouseEvent* event) {
    if (is_dragging_ && event->buttons().testFlag(Qt::LeftButton)) {
        select_to(cell_near(event->position().toPoint()));
        if (anchor_.row != header && anchor_.column != header) {
            reveal(cursor_);
        }
    }
}

void LayerGridView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (cell_at(event->position().toPoint()) && event->modifiers() == Qt::NoModifier &&
        !workspace_.selected().empty()) {
        is_dragging_ = false;
        Q_EMIT type_menu_requested(event->globalPosition().toPoint());
    } else {
        mousePressEvent(event);
    }
}

void LayerGridView::contextMenuEvent(QContextMenuEvent* event) {
    if (!workspace_.selected().empty()) {
        Q_EMIT type_menu_requested(event->reason() == QContextMenuEvent::Mouse
                                       ? event->globalPos()
                                       : viewport()->mapToGlobal(box_of(cursor_).bottomLeft()));
    }
}

void LayerGridView::keyPressEvent(QKeyEvent* event) {
    const bool shift = event->modifiers().testFlag(Qt::ShiftModifier);
    const bool control = event->modifiers().testFlag(Qt::ControlModifier);
    const int page = std::max(static_cast<int>(body_.height() / cell_size_.height()), 1);
    const int columns = cells_.column_count();
    const std::map<int, QPoint> moves{{Qt::Key_Left, {-1, 0}},       {Qt::Key_Right, {1, 0}},
                                      {Qt::Key_Up, {0, -1}},         {Qt::Key_Down, {0, 1}},
                                      {Qt::Key_Home, {-columns, 0}}, {Qt::Key_End, {columns, 0}},
                                      {Qt::Key_PageUp, {0, -page}},  {Qt::Key_PageDown, {0, page}}};
    kept_.clear();
    if (const auto move = moves.find(event->key()); move != moves.end() && !cells_.rows().empty()) {
        const Cell target{std::clamp(cursor_.row + move->second.y(), 0, cells_.row_count() - 1),
                          std::clamp(cursor_.column + move->second.x(), 0, columns - 1)};
        anchor_ = shift ? anchor_ : target;
        select_to(target);
        reveal(target);
        if (const std::optional<std::size_t> tensor = cells_.tensor_at(target)) {
            QAccessibleValueChangeEvent announcement(this, describe_(*tensor));
            QAccessible::updateAccessibility(&announcement);
        }
    } else if (event->key() == Qt::Key_Space || event->matches(QKeySequence::SelectAll)) {
        const bool all = event->key() != Qt::Key_Space;
        anchor_ = {control || all ? header : cursor_.row, shift || all ? header : cursor_.column};
        select_to(anchor_);
    } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) &&
               !workspace_.selected().empty()) {
        Q_EMIT type_menu_requested(viewport()->mapToGlobal(box_of(cursor_).bottomLeft()));
    } else {
        event->ignore();
    }
}

} // namespace bitlathe::studio
