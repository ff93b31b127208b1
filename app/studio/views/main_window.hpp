#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"
#include "app/studio/theme.hpp"
#include "app/studio/views/commands.hpp"

#include <QMainWindow>

class QStackedWidget;

namespace bitlathe::studio {

class MessageList;
class ModelPage;
class TypeMenu;

/// Arranges the views. They share no state but the workspace and the runner, which must outlive the window.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow(Workspace& workspace, Runner& runner);
    ~MainWindow() override;

    [[nodiscard]] Commands& commands() { return commands_; }
    [[nodiscard]] ModelPage& page() { return *page_; }

    /// Brings back the size, the layout and the theme that the window last closed with.
    void restore_layout();
    void set_theme(ThemeChoice theme);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void add_file_menu();
    void add_plan_menus();
    void add_view_menu();
    void route_messages();
    void show_messages();
    void show_title();
    void close_when_stopped();

    Workspace& workspace_;
    Runner& runner_;
    Commands commands_;
    TypeMenu* type_menu_;
    MessageList* messages_;
    ModelPage* page_;
    QStackedWidget* pages_;
    QList<QAction*> themes_;
    /// The user has answered whatever closing asks.
    bool may_close_ = false;
};

} // namespace bitlathe::studio
