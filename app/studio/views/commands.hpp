#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"

#include <QAction>

#include <functional>

namespace bitlathe::studio {

/// What the user can ask for, with the dialogs that it takes. Menus and buttons share these actions, which
/// are enabled only when they apply.
class Commands : public QObject {
    Q_OBJECT

public:
    Commands(Workspace& workspace, Runner& runner, QWidget* window);

    QAction open_model;
    QAction open_demo;
    QAction open_imatrix;
    QAction no_imatrix;
    QAction open_reference;
    QAction self_check;
    QAction no_reference;
    QAction choose_output;
    QAction save_report;
    QAction clear_pins;
    QAction allow_requantize;
    QAction run;
    QAction cancel;
    QAction about;

    /// Asks without blocking. Enter and Escape decline.
    void confirm(const QString& question, const QString& consequence, const QString& verb,
                 const std::function<void()>& proceed);

Q_SIGNALS:
    void failed(const QString& message);

private:
    void define(QAction& action, const QString& text, const std::function<void()>& perform);
    void define_open(QAction& action, const QString& text, const QString& patterns,
                     void (Workspace::*open)(const QString&));
    void refresh();
    void ask_for_output();
    void ask_for_report();
    void start_run();
    void show_about();

    Workspace& workspace_;
    Runner& runner_;
    QWidget* window_;
};

} // namespace bitlathe::studio
