#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"
#include "app/studio/views/commands.hpp"

#include <QMainWindow>

class QStackedWidget;

namespace bitlathe::studio {

class MessageList;

/// Arranges the views. They share no state but the workspace and the runner, which must outlive the window.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow(Workspace& workspace, Runner& runner);

    [[nodiscard]] Commands& commands() { return commands_; }

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    [[nodiscard]] QWidget* make_model_page();
    void add_menus();
    void route_messages();
    void show_plan();

    Workspace& workspace_;
    Runner& runner_;
    Commands commands_;
    MessageList* messages_;
    QStackedWidget* pages_;
};

} // namespace bitlathe::studio
