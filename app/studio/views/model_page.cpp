#include "app/studio/views/model_page.hpp"

#include "app/studio/views/chart_panel.hpp"
#include "app/studio/views/comparison/comparison_view.hpp"
#include "app/studio/views/details_panel.hpp"
#include "app/studio/views/evaluate/evaluate_view.hpp"
#include "app/studio/views/fit/costliest_card.hpp"
#include "app/studio/views/fit/fit_view.hpp"
#include "app/studio/views/grid/layer_grid.hpp"
#include "app/studio/views/imatrix/coverage_view.hpp"
#include "app/studio/views/imatrix/make_imatrix_dialog.hpp"
#include "app/studio/views/inspector/inspector_panel.hpp"
#include "app/studio/views/metadata_view.hpp"
#include "app/studio/views/options_panel.hpp"
#include "app/studio/views/queue/queue_dialog.hpp"
#include "app/studio/views/table/tensor_table_view.hpp"
#include "engine/error.hpp"

#include <QBoxLayout>
#include <QDialog>
#include <QSettings>
#include <QTabWidget>

namespace bitlathe::studio {

ModelPage::ModelPage(Workspace& workspace, const Runner& runner)
    : QSplitter(Qt::Vertical),
      workspace_(workspace),
      runner_(runner),
      upper_(new QSplitter(Qt::Horizontal)),
      tabs_(new QTabWidget),
      fit_(new FitView(workspace)),
      shares_(new DamageShares(workspace, runner, fit_->session(), this)),
      table_(new TensorTableView(workspace, runner, *shares_)),
      evaluation_(new EvaluateView(workspace, runner)),
      inspector_(new InspectorPanel(workspace, runner)),
      charts_(new QWidget) {
    add_charts();
    add_tabs();
    inspector_->add_page(new DetailsPanel(workspace, runner), "Facts");
    export_actions_.append(&inspector_->export_action());

    upper_->addWidget(tabs_);
    upper_->addWidget(inspector_);
    addWidget(upper_);
    addWidget(charts_);
    for (QSplitter* splitter : {upper_, static_cast<QSplitter*>(this)}) {
        splitter->setHandleWidth(6);
        splitter->setChildrenCollapsible(false);
    }
    setFocusProxy(table_);
    add_view_actions();
    reset_layout();

    queue_action_.setShortcut(Qt::CTRL | Qt::Key_B);
    queue_action_.setEnabled(false);
    connect(&queue_action_, &QAction::triggered, this, &ModelPage::show_queue);
    connect(&workspace, &Workspace::model_changed, this, [this] { queue_action_.setEnabled(true); });
}

void ModelPage::show_tab(const QString& title) {
    QStringList titles;
    for (int tab = 0; tab < tabs_->count(); ++tab) {
        titles.append(tabs_->tabText(tab).toLower());
    }
    if (!titles.contains(title.toLower())) {
        throw Error("there is no such tab; choose one of " + titles.join(", ").toStdString());
    }
    tabs_->setCurrentIndex(static_cast<int>(titles.indexOf(title.toLower())));
}

void ModelPage::show_imatrix_maker() {
    if (imatrix_maker_ == nullptr) {
        imatrix_maker_ = new MakeImatrixDialog(workspace_, window());
    }
    bring_forward(*imatrix_maker_);
}

FitSession& ModelPage::fit_session() {
    return fit_->session();
}

bool ModelPage::has_long_work() const {
    return fit_->is_busy() || evaluation_->is_busy() ||
           (imatrix_maker_ != nullptr && imatrix_maker_->is_busy()) ||
           (queue_ != nullptr && queue_->is_busy());
}

bool ModelPage::is_drawing() const {
    return inspector_->is_busy() || fit_->session().is_estimating() || fit_->session().is_solving();
}

void ModelPage::save_layout(QSettings& settings) const {
    settings.setValue("page/rows", saveState());
    settings.setValue("page/columns", upper_->saveState());
    settings.setValue("page/tab", tabs_->currentIndex());
    settings.setValue("page/hides_inspector", inspector_->isHidden());
    settings.setValue("page/hides_charts", charts_->isHidden());
    settings.setValue("page/inspector", inspector_->save_state());
    table_->save_layout(settings);
}

void ModelPage::restore_layout(const QSettings& settings) {
    restoreState(settings.value("page/rows").toByteArray());
    upper_->restoreState(settings.value("page/columns").toByteArray());
    tabs_->setCurrentIndex(settings.value("page/tab").toInt());
    shows_inspector_->setChecked(!settings.value("page/hides_inspector").toBool());
    shows_charts_->setChecked(!settings.value("page/hides_charts").toBool());
    inspector_->restore_state(settings.value("page/inspector").toByteArray());
    table_->restore_layout(settings);
}

void ModelPage::add_charts() {
    auto* costliest = new CostliestCard(workspace_, runner_, fit_->session(), *shares_);
    auto* layout = new QHBoxLayout(charts_);
    layout->setContentsMargins({});
    layout->addWidget(costliest);
    layout->addWidget(new ChartPanel(workspace_, runner_, *shares_), 1);
    connect(costliest, &CostliestCard::full_list_requested, this, [this] {
        tabs_->setCurrentWidget(table_);
        table_->sort_by_damage();
    });
}

void ModelPage::add_tabs() {
    tabs_->setAccessibleName("Views of the plan");
    auto* grid = new LayerGrid(workspace_, runner_, *shares_);
    auto* coverage = new CoverageView(workspace_);
    add_tab(table_, "Tensors", "Each tensor's type, size and error");
    add_tab(grid, "Grid", "The whole plan, or its errors, as layers by roles");
    add_tab(fit_, "Fit", "Choose the types that suit a size");
    add_tab(evaluation_, "Quality", "Measure finished files with llama-perplexity");
    add_tab(coverage, "Coverage", "What the imatrix has seen of each tensor");
    add_tab(new OptionsPanel(workspace_), "Options", "The rest of the command line's flags");
    add_tab(make_metadata_view(workspace_), "Metadata", "The model's keys and values");
    add_comparison();

    connect(table_, &TensorTableView::type_menu_requested, this, &ModelPage::type_menu_requested);
    connect(grid, &LayerGrid::type_menu_requested, this, &ModelPage::type_menu_requested);
    connect(coverage, &CoverageView::make_requested, this, &ModelPage::show_imatrix_maker);
}

void ModelPage::add_comparison() {
    const auto kld_of = [this](const std::string& path) {
        const std::vector<Evaluation> results = evaluation_->session().results();
        const auto found = std::ranges::find(results, path, &Evaluation::path);
        return found == results.end() ? std::nullopt : std::optional{found->kld};
    };
    auto* comparison = new ComparisonView(workspace_, runner_, kld_of);
    add_tab(comparison, "Compare", "The last two runs or files, side by side");
    connect(comparison, &ComparisonView::tensor_chosen, &workspace_, &Workspace::select);
    connect(comparison, &ComparisonView::file_requested, this, &ModelPage::file_to_inspect_requested);
    connect(&evaluation_->session(), &EvaluationSession::changed, comparison, &ComparisonView::refresh);
}

void ModelPage::add_tab(QWidget* view, const QString& title, const QString& purpose) {
    const int tab = tabs_->addTab(view, title);
    tabs_->setTabToolTip(tab, purpose);
    add_view_action(title, Qt::CTRL | static_cast<Qt::Key>(Qt::Key_1 + tab), [this, view] {
        tabs_->setCurrentWidget(view);
        view->setFocus();
    });
}

void ModelPage::add_view_actions() {
    const auto add_panel = [this](const QString& text, Qt::Key key, QWidget* panel) {
        QAction* action = add_view_action(text, key, [] {});
        action->setCheckable(true);
        action->setChecked(true);
        connect(action, &QAction::toggled, panel, &QWidget::setVisible);
        return action;
    };
    add_view_action("&Filter the tensors", QKeySequence::Find, [this] {
        tabs_->setCurrentWidget(table_);
        table_->focus_filter();
    });
    add_view_action({}, {}, [] {})->setSeparator(true);
    shows_inspector_ = add_panel("&Inspector", Qt::Key_F7, inspector_);
    shows_charts_ = add_panel("&Charts", Qt::Key_F8, charts_);
    add_view_action("&Reset the layout", {}, [this] { reset_layout(); });
}

QAction* ModelPage::add_view_action(const QString& text, const QKeySequence& shortcut,
                                    const std::function<void()>& perform) {
    auto* action = new QAction(text, this);
    action->setShortcut(shortcut);
    connect(action, &QAction::triggered, this, perform);
    view_actions_.append(action);
    return action;
}

// The sizes are shares: each is more than any screen has, so that all shrink in proportion.
void ModelPage::reset_layout() {
    shows_inspector_->setChecked(true);
    shows_charts_->setChecked(true);
    upper_->setSizes({61'000, 39'000});
    setSizes({67'000, 33'000});
}

void ModelPage::show_queue() {
    if (queue_ == nullptr) {
        queue_ = new QueueDialog(workspace_, window());
    }
    bring_forward(*queue_);
}

} // namespace bitlathe::studio
