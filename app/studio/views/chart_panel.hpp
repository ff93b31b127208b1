#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"

#include <QTimer>
#include <QWidget>

#include <vector>

namespace bitlathe::studio {

class ChartCard;

/// The error and agreement charts, which fill in during a run and follow the selection.
class ChartPanel : public QWidget {
    Q_OBJECT

public:
    ChartPanel(Workspace& workspace, const Runner& runner, QWidget* parent = nullptr);

private:
    void lay_out_columns();
    void redraw();
    void follow_selection();
    [[nodiscard]] QString agreement_explanation() const;

    Workspace& workspace_;
    const Runner& runner_;
    ChartCard* error_card_;
    ChartCard* agreement_card_;
    /// The tensor in each column.
    std::vector<std::size_t> tensors_;
    QTimer redraw_timer_;
};

} // namespace bitlathe::studio
