#pragma once

#include "app/studio/models/inspector/tables.hpp"

#include <QTableView>

#include <optional>

namespace bitlathe::studio {

/// Shows Figures, with their bars, or a message in their place.
class FiguresView : public QTableView {
public:
    explicit FiguresView(const QString& name);

    void show_figures(Figures figures, const QString& message = {});
    /// Selects the row and scrolls to it, or selects none.
    void show_row(std::optional<int> row);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    /// Copies the whole table, with tabs between its columns.
    void keyPressEvent(QKeyEvent* event) override;

private:
    void share_out_width();

    FiguresModel* model_;
    QString message_;
    std::vector<int> least_widths_;
};

} // namespace bitlathe::studio
