#include "app/studio/views/main_window.hpp"

#include "app/studio/models/text.hpp"
#include "app/studio/theme.hpp"
#include "app/studio/views/chart_panel.hpp"
#include "app/studio/views/details_panel.hpp"
#include "app/studio/views/message_list.hpp"
#include "app/studio/views/run_status_bar.hpp"
#include "app/studio/views/setup_bar.hpp"
#include "app/studio/views/tensor_table.hpp"
#include "app/studio/views/welcome_page.hpp"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QMenuBar>
#include <QSplitter>
#include <QStackedWidget>

namespace bitlathe::studio {
namespace {

// With its frame, this fits a screen of 1366 by 768.
constexpr QSize initial_size(1340, 720);

QSplitter* split(Qt::Orientation orientation, QWidget* first, QWidget* second, const QList<int>& sizes) {
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(6);
    splitter->addWidget(first);
    splitter->addWidget(second);
    splitter->setCollapsible(0, false);
    splitter->setSizes(sizes);
    return splitter;
}

} // namespace

MainWindow::MainWindow(Workspace& workspace, Runner& runner)
    : workspace_(workspace),
      runner_(runner),
      commands_(workspace, runner, this),
      messages_(new MessageList),
      pages_(new QStackedWidget) {
    setWindowIcon(load_icon("bitlathe"));
    resize(initial_size);
    add_menus();
    setStatusBar(new RunStatusBar(workspace, runner));

    setCentralWidget(new QWidget);
    auto* layout = new QVBoxLayout(centralWidget());
    layout->setContentsMargins(8, 6, 8, 0);
    layout->setSpacing(8);
    layout->addWidget(new SetupBar(workspace, runner, commands_));
    layout->addWidget(messages_);
    layout->addWidget(pages_, 1);
    pages_->addWidget(make_welcome_page(commands_));
    pages_->addWidget(make_model_page());

    route_messages();
    connect(&workspace, &Workspace::plan_changed, this, &MainWindow::show_plan);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (!runner_.is_running()) {
        event->accept();
        return;
    }
    event->ignore();
    commands_.confirm("Cancel the run and quit?", "The unfinished output will be discarded.", "Quit", [this] {
        runner_.cancel();
        if (runner_.is_running()) {
            connect(&runner_, &Runner::stage_changed, this, &MainWindow::close, Qt::QueuedConnection);
        } else {
            QMetaObject::invokeMethod(this, &MainWindow::close, Qt::QueuedConnection);
        }
    });
}

QWidget* MainWindow::make_model_page() {
    auto* table = new TensorTable(workspace_, runner_);
    connect(&workspace_, &Workspace::model_changed, table, qOverload<>(&QWidget::setFocus),
            Qt::QueuedConnection);
    QSplitter* upper = split(Qt::Horizontal, table, new DetailsPanel(workspace_, runner_), {1030, 290});
    return split(Qt::Vertical, upper, new ChartPanel(workspace_, runner_), {380, 230});
}

void MainWindow::add_menus() {
    QMenu* file = menuBar()->addMenu("&File");
    file->addActions({&commands_.open_model, &commands_.open_demo});
    file->addSeparator();
    file->addAction(&commands_.save_report);
    file->addSeparator();
    file->addAction("&Quit", QKeySequence(Qt::CTRL | Qt::Key_Q), this, &MainWindow::close);

    QMenu* plan = menuBar()->addMenu("&Plan");
    plan->addActions({&commands_.open_imatrix, &commands_.no_imatrix});
    plan->addSeparator();
    plan->addActions({&commands_.open_reference, &commands_.self_check, &commands_.no_reference});
    plan->addSeparator();
    plan->addActions({&commands_.choose_output, &commands_.clear_pins, &commands_.allow_requantize});

    menuBar()->addMenu("&Run")->addActions({&commands_.run, &commands_.cancel});
    menuBar()->addMenu("&Help")->addAction(&commands_.about);
}

void MainWindow::route_messages() {
    const auto show_error = [this](const QString& text) { messages_->add_event({true, text}); };
    connect(&workspace_, &Workspace::load_failed, this, show_error);
    connect(&commands_, &Commands::failed, this, show_error);
    connect(&runner_, &Runner::failed, this, show_error);
    connect(&runner_, &Runner::noticed, this,
            [this](const QString& text) { messages_->add_event({false, text}); });
    connect(&runner_, &Runner::stage_changed, this, [this] {
        if (runner_.status().stage == RunStatus::Stage::running) {
            messages_->clear_events();
        }
    });
}

void MainWindow::show_plan() {
    if (!workspace_.has_model()) {
        return;
    }
    QList<Message> findings;
    for (const Finding& finding : workspace_.plan().findings) {
        findings.append({finding.severity == Severity::error, shown(finding.message)});
    }
    messages_->set_standing(findings);
    setWindowTitle(file_name(workspace_.inputs().model->path()));
    pages_->setCurrentIndex(1);
}

} // namespace bitlathe::studio
