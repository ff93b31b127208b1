#pragma once

#include "app/studio/models/evaluate/evaluation_session.hpp"

#include <QWidget>

class QPushButton;
class QTreeView;

namespace bitlathe::studio {

class ActivityBar;
class Chart;
class PlainLabel;

/// Measures quantized files against the source on a text, and plots size against KL divergence.
class EvaluateView : public QWidget {
public:
    EvaluateView(Workspace& workspace, const Runner& runner, QWidget* parent = nullptr);
    ~EvaluateView() override;

    /// Whether closing would lose work.
    [[nodiscard]] bool is_busy() const { return session_.is_running(); }
    [[nodiscard]] EvaluationSession& session() { return session_; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    void set_up_table();
    void refresh();
    void follow_selection();
    void remove_selected();

    EvaluationSession session_;
    QWidget* setup_bar_;
    PlainLabel* notice_;
    QTreeView* table_;
    Chart* chart_;
    QPushButton* remove_button_;
    QPushButton* save_button_;
    QPushButton* start_button_;
    ActivityBar* activity_bar_;
    /// The table's row for each of the chart's points.
    std::vector<int> rows_;
};

} // namespace bitlathe::studio
