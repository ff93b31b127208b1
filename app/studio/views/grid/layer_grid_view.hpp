#pragma once

#include "app/studio/models/workspace.hpp"
#include "app/studio/views/grid/layer_grid_cells.hpp"
#include "app/studio/views/grid/layer_grid_colors.hpp"

#include <QAbstractScrollArea>

#include <functional>

namespace bitlathe::studio {

/// Paints the grid with its headers and legend, and selects in it as a spreadsheet does. Cells shrink to fit,
/// and it scrolls only once they would be too small to hit.
class LayerGridView : public QAbstractScrollArea {
    Q_OBJECT

public:
    using Cell = GridCells::Cell;

    /// `describe` gives the plain text of a tensor's tooltip.
    LayerGridView(Workspace& workspace, std::function<QString(std::size_t)> describe,
                  QWidget* parent = nullptr);

    void set_cells(GridCells cells);
    void set_colors(GridColors colors);
    [[nodiscard]] const GridCells& cells() const { return cells_; }
    [[nodiscard]] const GridColors& colors() const { return colors_; }

    /// In the viewport. It also takes the headers.
    [[nodiscard]] QRect box_of(Cell cell) const;

Q_SIGNALS:
    void type_menu_requested(const QPoint& global_position);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void lay_out();
    void follow_selection();
    void paint_headers(QPainter& painter, const Theme& theme) const;
    void paint_selection(QPainter& painter, const Theme& theme) const;
    /// The visible corners.
    [[nodiscard]] std::pair<Cell, Cell> visible_cells() const;
    /// A position beyond the cells gives the nearest.
    [[nodiscard]] Cell cell_near(const QPoint& position) const;
    [[nodiscard]] std::optional<Cell> cell_at(const QPoint& position) const;
    /// Selects the rectangle from the anchor, together with `kept_`.
    void select_to(Cell cell);
    void reveal(Cell cell);

    Workspace& workspace_;
    std::function<QString(std::size_t)> describe_;
    GridCells cells_;
    GridColors colors_;

    /// The part of the viewport that shows cells.
    QRect body_;
    QRect legend_;
    QSizeF cell_size_{1, 1};

    Cell anchor_;
    Cell cursor_;
    /// What was selected before a click with Ctrl.
    std::vector<std::size_t> kept_;
    bool is_dragging_ = false;
    bool is_selecting_ = false;
};

} // namespace bitlathe::studio
