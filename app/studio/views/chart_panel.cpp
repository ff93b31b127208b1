#include "app/studio/views/chart_panel.hpp"

#include "app/studio/charts/chart.hpp"
#include "app/studio/models/fit/damage_shares.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/views/chart_card.hpp"
#include "engine/source/names.hpp"

#include <QBoxLayout>
#include <QComboBox>

#include <algorithm>
#include <chrono>
#include <utility>

namespace bitlathe::studio {
namespace {

enum class Coloring { plain, role, type };

/// Short, since a legend has all of them.
constexpr std::array<std::string_view, role_count> role_labels{"output",   "embd", "V",    "K",    "Q",
                                                               "attn out", "up",   "gate", "down", "other"};

std::size_t column_of(const Chart& chart, plot::PointIndex index) {
    return static_cast<std::size_t>(chart.plot().series.at(index.series).points.at(index.point).x);
}

} // namespace

ChartPanel::ChartPanel(Workspace& workspace, const Runner& runner, DamageShares& shares, QWidget* parent)
    : QWidget(parent),
      workspace_(workspace),
      runner_(runner),
      shares_(shares),
      coloring_(new QComboBox),
      cards_{new ChartCard("Error per tensor", error_measures()),
             new ChartCard("Agreement per tensor", comparison_measures())} {
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    for (ChartCard* card : cards_) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        layout->addWidget(card, 1);
        connect_card(*card);
    }

    coloring_->setAccessibleName("Colour of the points");
    coloring_->setToolTip("Colours the points by their tensors' role or type");
    coloring_->addItems({"Plain", "Role", "Type"});
    coloring_->setFont(small_font(font()));
    cards_.front()->chart().add_control(coloring_);
    connect(coloring_, &QComboBox::currentIndexChanged, this, &ChartPanel::redraw);
    cards_.front()->add_measure(damage_measure);
    connect(cards_.front(), &ChartCard::choice_changed, this, [this] {
        if (cards_.front()->measure().is_estimate()) {
            shares_.request();
        }
    });
    connect(&shares, &DamageShares::changed, this, [this] {
        if (cards_.front()->measure().is_estimate()) {
            redraw();
        }
    });

    redraw_timer_.setSingleShot(true);
    redraw_timer_.setInterval(std::chrono::milliseconds(100));
    connect(&redraw_timer_, &QTimer::timeout, this, &ChartPanel::redraw);
    connect(&runner, &Runner::progressed, this, [this] {
        if (!redraw_timer_.isActive()) {
            redraw_timer_.start();
        }
    });
    connect(&probe_, &OutputProbe::finished, this, &ChartPanel::redraw);
    connect(&runner, &Runner::stage_changed, this, &ChartPanel::redraw);
    connect(&workspace, &Workspace::model_about_to_change, this, [this] {
        tensors_.clear();
        cards_.front()->chart().set_zoom(std::nullopt);
    });
    connect(&workspace, &Workspace::plan_changed, this, &ChartPanel::follow_plan);
    connect(&workspace, &Workspace::selection_changed, this, &ChartPanel::follow_selection);
    follow_plan();
}

void ChartPanel::connect_card(ChartCard& card) {
    Chart& chart = card.chart();
    chart.set_describer(
        [this, &card](plot::PointIndex index) { return describe(card, column_of(card.chart(), index)); });
    connect(&card, &ChartCard::choice_changed, this, &ChartPanel::redraw);
    connect(&chart, &Chart::point_clicked, this, [this, &chart](std::size_t series, std::size_t point) {
        workspace_.select(tensors_.at(column_of(chart, {series, point})));
    });
    connect(&chart, &Chart::zoom_changed, this, [this, &chart] {
        for (const ChartCard* other : cards_) {
            other->chart().set_zoom(chart.zoom());
        }
    });
}

void ChartPanel::follow_plan() {
    tensors_ = eligible_tensors(workspace_.plan());
    layers_ = layer_ticks(workspace_.plan(), tensors_);
    follow_selection();
    redraw();
}

void ChartPanel::follow_selection() {
    std::vector<double> columns;
    for (const std::size_t tensor : workspace_.selected()) {
        if (const auto found = std::ranges::lower_bound(tensors_, tensor);
            found != tensors_.end() && *found == tensor) {
            columns.push_back(static_cast<double>(found - tensors_.begin()));
        }
    }
    for (const ChartCard* card : cards_) {
        card->chart().set_cursors(columns);
    }
}

void ChartPanel::redraw() {
    redraw_timer_.stop();
    const RunFigures run = figures(cards_.back()->measure());
    // The best effort is meant to change blocks, so what counts is the ratio of the error that it lowers.
    const bool feeds_back = run.effort == Effort::best && run.has_correlations;
    const int comparison = run.effort == Effort::exact ? 0 : feeds_back ? 3 : run.has_importance ? 2 : 1;
    const bool was_feeding_back = comparison_ == 3;
    if (std::exchange(comparison_, comparison) != comparison) {
        cards_.back()->choose_measure(comparison);
    }
    if (feeds_back != was_feeding_back) {
        cards_.front()->choose_measure(feeds_back ? static_cast<int>(error_measures().size()) - 1 : 0);
    }
    cards_.back()->chart().set_plot(run_plot(run, cards_.back()->measure(), cards_.back()->limit()));

    const Measure& measure = cards_.front()->measure();
    probe_.measure(measure.needs_probe() ? runner_.results() : nullptr, workspace_.settings());
    plot::Plot errors = run_plot(measure.needs_probe() || measure.is_estimate() ? figures(measure) : run,
                                 measure, cards_.front()->limit());
    if (!probe_.message().isEmpty()) {
        errors.message = probe_.message();
    }
    cards_.front()->chart().set_plot(std::move(errors));
}

void ChartPanel::color(RunFigures& run) const {
    const auto coloring = static_cast<Coloring>(coloring_->currentIndex());
    if (coloring == Coloring::plain) {
        return;
    }
    std::vector<std::pair<int, std::string_view>> labels;
    for (const std::size_t tensor : tensors_) {
        if (coloring == Coloring::role) {
            const auto role = static_cast<int>(role_of(workspace_.plan().tensors[tensor].name));
            labels.emplace_back(role, role_labels.at(role));
        } else {
            const TypeInfo& type = info(type_of(tensor));
            labels.emplace_back(static_cast<int>(-1000 * type.bits_per_weight()), type.name);
        }
    }
    group_columns(run, labels);
}

Type ChartPanel::type_of(std::size_t tensor) const {
    const std::optional<Storage> stored = runner_.storage_of(tensor);
    return stored ? stored->type : workspace_.plan().tensors[tensor].type;
}

RunFigures ChartPanel::figures(const Measure& measure) const {
    RunFigures run{.layers = layers_, .name = "Bitlathe", .is_running = runner_.is_running()};
    run.columns.reserve(tensors_.size());
    for (const std::size_t tensor : tensors_) {
        RunFigures::Column column{runner_.measured(tensor), runner_.previous(tensor)};
        if (measure.needs_probe()) {
            column = {column.now != nullptr ? probe_.figures(*runner_.results(), tensor) : nullptr,
                      column.before != nullptr ? probe_.figures(*runner_.overlay(), tensor) : nullptr};
        }
        if (measure.is_estimate()) {
            column.damage = shares_.reading(tensor);
        }
        run.columns.push_back(column);
    }
    color(run);
    run.damage_status = measure.is_estimate() ? shares_.status() : QString();
    const bool has_figures = std::ranges::any_of(run.columns, &RunFigures::Column::now);
    const Plan& plan = has_figures ? runner_.results()->plan : workspace_.plan();
    const bool is_opened_file = has_figures && runner_.results()->is_opened_file;
    run.reference = plan.inputs.reference;
    run.effort = is_opened_file ? Effort::exact : plan.spec.encoding.effort;
    run.has_importance = plan.inputs.imatrix != nullptr;
    run.has_correlations = run.has_importance && plan.inputs.imatrix->span() != 0;
    run.gate = workspace_.settings().thresholds(run.effort);

    const auto shortened = [this](const QString& label) {
        return fontMetrics().elidedText(label, Qt::ElideMiddle, 150);
    };
    if (is_opened_file) {
        run.name = shortened(runner_.results()->label);
    }
    if (const Results* overlay = runner_.overlay()) {
        run.previous_name = shortened(overlay->label);
    }
    return run;
}

QString ChartPanel::describe(const ChartCard& card, std::size_t column) const {
    const std::size_t tensor = tensors_.at(column);
    return QString("%1 · %2\n%3")
        .arg(shown(workspace_.plan().tensors.at(tensor).name), type_text(type_of(tensor)),
             card.measure().is_estimate() ? shares_.describe(tensor)
                                          : column_text(figures(card.measure()), card.measure(), column));
}

} // namespace bitlathe::studio
