#include "app/studio/views/commands.hpp"

#include "app/studio/models/text.hpp"
#include "app/studio/theme.hpp"

#include <QCoreApplication>
#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>
#include <QStandardPaths>

#include <algorithm>

namespace bitlathe::studio {
namespace {

QString filter_for(const QString& patterns) {
    return patterns + ";;All files (*)";
}

} // namespace

Commands::Commands(Workspace& workspace, Runner& runner, QWidget* window)
    : workspace_(workspace), runner_(runner), window_(window) {
    define_open(open_model, "&Open model…", "GGUF files (*.gguf)", &Workspace::open_model);
    define_open(open_imatrix, "Load &imatrix…", "Importance matrices (*.gguf *.dat *.imatrix)",
                &Workspace::open_imatrix);
    define_open(open_reference, "Compare with a GGUF &file…", "GGUF files (*.gguf)",
                &Workspace::open_reference);
    define(open_demo, "Open the &demo model", [this] {
        workspace_.open_demo(QStandardPaths::writableLocation(QStandardPaths::CacheLocation) + "/demo");
    });
    define(no_imatrix, "Use no imatri&x", [this] { workspace_.open_imatrix({}); });
    define(self_check, "Self-&check a sample against the scalar backend",
           [this] { workspace_.open_reference("builtin"); });
    define(no_reference, "Use &no reference", [this] { workspace_.open_reference({}); });
    define(choose_output, "Choose ou&tput…", [this] { ask_for_output(); });
    define(save_report, "&Save report…", [this] { ask_for_report(); });
    define(clear_pins, "Clear &pinned types", [this] { workspace_.clear_pins(); });
    define(allow_requantize, "Allow re&quantizing",
           [this] { workspace_.set_allow_requantize(allow_requantize.isChecked()); });
    define(run, "&Run", [this] { start_run(); });
    define(cancel, "&Cancel", [this] { runner_.cancel(); });
    define(about, "&About Bitlathe", [this] { show_about(); });

    allow_requantize.setCheckable(true);
    open_model.setShortcut(QKeySequence::Open);
    open_imatrix.setShortcut(Qt::CTRL | Qt::Key_I);
    save_report.setShortcut(QKeySequence::Save);
    run.setShortcut(Qt::CTRL | Qt::Key_R);
    cancel.setShortcut(Qt::CTRL | Qt::Key_Period);
    const Theme theme = theme_for(window->palette());
    run.setIcon(load_icon("run", theme.ours));
    cancel.setIcon(load_icon("stop", theme.error));

    connect(&workspace, &Workspace::plan_changed, this, &Commands::refresh);
    connect(&workspace, &Workspace::loading_changed, this, &Commands::refresh);
    connect(&runner, &Runner::stage_changed, this, &Commands::refresh);
    refresh();
}

void Commands::confirm(const QString& question, const QString& consequence, const QString& verb,
                       const std::function<void()>& proceed) {
    auto* box = new QMessageBox(window_);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setIcon(QMessageBox::Warning);
    box->setTextFormat(Qt::PlainText);
    box->setText(question + "\n\n" + consequence);
    connect(box->addButton(verb, QMessageBox::AcceptRole), &QPushButton::clicked, this, proceed);
    box->setDefaultButton(box->addButton("Go back", QMessageBox::RejectRole));
    box->open();
}

void Commands::define(QAction& action, const QString& text, const std::function<void()>& perform) {
    action.setText(text);
    connect(&action, &QAction::triggered, this, perform);
}

void Commands::define_open(QAction& action, const QString& text, const QString& patterns,
                           void (Workspace::*open)(const QString&)) {
    define(action, text, [this, &action, patterns, open] {
        const QString folder = QFileInfo(QString::fromStdString(workspace_.plan().destination.path)).path();
        const QString path =
            QFileDialog::getOpenFileName(window_, action.iconText(), folder, filter_for(patterns));
        if (!path.isEmpty()) {
            (workspace_.*open)(path);
        }
    });
}

void Commands::refresh() {
    const bool idle = !runner_.is_running();
    const bool editable = idle && workspace_.has_model();
    open_model.setEnabled(idle);
    open_demo.setEnabled(idle && !workspace_.is_loading());
    for (QAction* action :
         {&open_imatrix, &open_reference, &self_check, &no_reference, &choose_output, &allow_requantize}) {
        action->setEnabled(editable);
    }
    no_imatrix.setEnabled(editable && workspace_.inputs().imatrix != nullptr);
    clear_pins.setEnabled(editable && !workspace_.recipe().pins.empty());
    save_report.setEnabled(runner_.report() != nullptr);
    run.setEnabled(runner_.can_start());
    cancel.setEnabled(runner_.status().stage == RunStatus::Stage::running);
}

void Commands::ask_for_output() {
    // Nothing is replaced until the run, which asks then.
    const QString path = QFileDialog::getSaveFileName(
        window_, choose_output.iconText(), QString::fromStdString(workspace_.plan().destination.path),
        filter_for("GGUF files (*.gguf)"), nullptr, QFileDialog::DontConfirmOverwrite);
    if (!path.isEmpty()) {
        workspace_.set_output(path);
    }
}

void Commands::ask_for_report() {
    const Report report = *runner_.report();
    const QFileInfo output(QString::fromStdString(report.outputs.front()));
    const QString path = QFileDialog::getSaveFileName(
        window_, save_report.iconText(), output.dir().filePath(output.completeBaseName() + ".json"),
        "Reports (*.json)");
    if (path.isEmpty()) {
        return;
    }
    try {
        bitlathe::save_report(report, path.toStdString());
    } catch (const Error& error) {
        Q_EMIT failed(shown(error.what()));
    }
}

void Commands::start_run() {
    workspace_.refresh();
    if (!runner_.can_start()) {
        return;
    }
    const std::vector<PlannedFile>& files = workspace_.plan().files;
    const auto existing = std::ranges::find_if(
        files, [](const PlannedFile& file) { return QFileInfo::exists(QString::fromStdString(file.path)); });
    if (existing == files.end()) {
        runner_.start();
        return;
    }
    confirm(QString("Replace %1?").arg(file_name(existing->path)),
            "The existing file stays as it is until the new one is complete.", "Replace",
            [this] { runner_.start(); });
}

void Commands::show_about() {
    QMessageBox::about(
        window_, about.iconText(),
        QString("<h3>Bitlathe %1</h3><p>A quantization studio for GGUF models.</p>"
                "<p>The sources are under the MIT licence. This program uses Qt Charts, and so is "
                "distributed under GPL-3.0.</p>")
            .arg(QCoreApplication::applicationVersion()));
}

} // namespace bitlathe::studio
