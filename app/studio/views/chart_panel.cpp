#include "app/studio/views/chart_panel.hpp"

#include "app/studio/charts/run_series.hpp"
#include "app/studio/charts/tensor_chart.hpp"
#include "app/studio/models/facts.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/views/chart_card.hpp"
#include "engine/text.hpp"

#include <QBoxLayout>
#include <QToolTip>

#include <algorithm>
#include <chrono>

namespace bitlathe::studio {

ChartPanel::ChartPanel(Workspace& workspace, const Runner& runner, QWidget* parent)
    : QWidget(parent),
      workspace_(workspace),
      runner_(runner),
      error_card_(new ChartCard("MSE per tensor, by layer", error_style())),
      agreement_card_(new ChartCard("Block agreement per tensor, by layer", agreement_style())) {
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    for (ChartCard* card : {error_card_, agreement_card_}) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        layout->addWidget(card, 1);
        connect(&card->chart(), &TensorChart::column_clicked, this,
                [this](int column) { workspace_.select(tensors_.at(column)); });
        connect(
            &card->chart(), &TensorChart::tooltip_requested, this, [this](int column, const QPoint& where) {
                QToolTip::showText(
                    where, plain_tooltip(tensor_facts(workspace_, runner_, tensors_.at(column)).to_text()));
            });
    }

    redraw_timer_.setSingleShot(true);
    redraw_timer_.setInterval(std::chrono::milliseconds(100));
    connect(&redraw_timer_, &QTimer::timeout, this, &ChartPanel::redraw);
    connect(&runner, &Runner::progressed, this, [this] {
        if (!redraw_timer_.isActive()) {
            redraw_timer_.start();
        }
    });
    connect(&runner, &Runner::stage_changed, this, &ChartPanel::redraw);
    connect(&workspace, &Workspace::plan_changed, this, &ChartPanel::lay_out_columns);
    connect(&workspace, &Workspace::selection_changed, this, &ChartPanel::follow_selection);
}

void ChartPanel::lay_out_columns() {
    tensors_ = eligible_tensors(workspace_.plan());
    const ChartColumns columns = chart_columns(workspace_.plan(), tensors_);
    error_card_->chart().set_columns(columns);
    agreement_card_->chart().set_columns(columns);
    follow_selection();
    redraw();
}

void ChartPanel::redraw() {
    redraw_timer_.stop();
    const auto is_measured = [this](std::size_t tensor) { return runner_.measured(tensor) != nullptr; };
    const bool awaits_run = !runner_.is_running() && std::ranges::none_of(tensors_, is_measured);
    const QString reference = "Reference: " + reference_text(workspace_.inputs().reference);
    error_card_->show_series(error_series(runner_, tensors_),
                             awaits_run ? "Fills in during a run. " + reference : reference);
    agreement_card_->show_series(agreement_series(runner_, tensors_), agreement_explanation());
}

void ChartPanel::follow_selection() {
    const auto found = std::ranges::find_if(
        tensors_, [this](std::size_t tensor) { return tensor == workspace_.selection(); });
    const auto column = found == tensors_.end() ? std::nullopt : std::optional<int>(found - tensors_.begin());
    error_card_->chart().set_selected_column(column);
    agreement_card_->chart().set_selected_column(column);
}

QString ChartPanel::agreement_explanation() const {
    const Reference& reference = workspace_.inputs().reference;
    if (reference.kind == Reference::Kind::none) {
        return "Choose a reference to compare blocks with.";
    }
    const auto uncompared = std::ranges::count_if(tensors_, [this](std::size_t tensor) {
        const TensorReport* figures = runner_.measured(tensor);
        return figures != nullptr && figures->is_complete() && !figures->block_agreement;
    });
    const QString text = "Reference: " + reference_text(reference);
    return uncompared == 0 ? text : text + " · " + shown(counted(uncompared, "tensor")) + " not compared";
}

} // namespace bitlathe::studio
