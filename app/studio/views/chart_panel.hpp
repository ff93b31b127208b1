#pragma once

#include "app/studio/models/output_probe.hpp"
#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"
#include "app/studio/views/run_plots.hpp"

#include <QTimer>
#include <QWidget>

#include <array>
#include <vector>

class QComboBox;

namespace bitlathe::studio {

class ChartCard;
class DamageShares;

/// The error and agreement charts, which fill in during a run, zoom together and follow the selection.
class ChartPanel : public QWidget {
public:
    ChartPanel(Workspace& workspace, const Runner& runner, DamageShares& shares, QWidget* parent = nullptr);

private:
    void connect_card(ChartCard& card);
    void follow_plan();
    void follow_selection();
    void redraw();
    void color(RunFigures& run) const;
    [[nodiscard]] Type type_of(std::size_t tensor) const;
    /// It points into the runner's results, so it must not be kept.
    [[nodiscard]] RunFigures figures(const Measure& measure) const;
    [[nodiscard]] QString describe(const ChartCard& card, std::size_t column) const;

    Workspace& workspace_;
    const Runner& runner_;
    DamageShares& shares_;
    QComboBox* coloring_;
    /// The error's, and the comparison's with the reference.
    std::array<ChartCard*, 2> cards_;
    /// The tensor in each column.
    std::vector<std::size_t> tensors_;
    std::vector<plot::Tick> layers_;
    /// The measure that was last chosen for the second chart, to suit a run.
    int comparison_ = 0;
    QTimer redraw_timer_;
    OutputProbe probe_;
};

} // namespace bitlathe::studio
