#pragma once

#include "app/studio/models/table/tensor_table_model.hpp"
#include "app/studio/views/main_window.hpp"
#include "app/studio/views/model_page.hpp"
#include "app/studio/views/widgets/choice_box.hpp"
#include "app/studio/views/widgets/message_list.hpp"
#include "tests/studio/session.hpp"

#include <QAbstractItemModelTester>
#include <QAction>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QTest>
#include <QTreeView>

namespace bitlathe::studio::testing {

/// Finds a widget as a screen reader would name it.
template <class Widget>
[[nodiscard]] Widget& named(const QWidget& window, const QString& name) {
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    for (Widget* widget : window.findChildren<Widget*>()) {
        const auto* button = qobject_cast<QAbstractButton*>(widget);
        if (widget->accessibleName() == name || (button != nullptr && button->text() == name)) {
            return *widget;
        }
    }
    throw std::out_of_range("no widget is named " + name.toStdString());
}

/// The real window, worked with mouse and key events.
struct WindowDriver : Session {
    explicit WindowDriver(const DemoShape& shape = tiny_shape) : Session(shape) {
        window.show();
        window.activateWindow();
        std::ignore = QTest::qWaitForWindowActive(&window);
        new QAbstractItemModelTester(table().model(), &window);
    }

    template <class Widget>
    [[nodiscard]] Widget& find(const QString& name) const {
        return named<Widget>(window, name);
    }

    /// As Session::settle(), and for what was dropped or is being saved.
    [[nodiscard]] bool settle() {
        const auto is_idle = [this] {
            return !workspace.is_loading() && !runner.is_running() && !window.commands().documents.is_busy();
        };
        QCoreApplication::processEvents();
        return QTest::qWaitFor(is_idle, patience_ms);
    }

    [[nodiscard]] QTreeView& table() const { return find<QTreeView>("Tensors"); }
    [[nodiscard]] QList<Message> messages() const {
        return find<MessageList>("Errors and warnings").messages();
    }

    template <class Widget>
    [[nodiscard]] Widget* showing() const {
        const auto widgets = window.findChildren<Widget*>();
        const auto shown = std::ranges::find_if(widgets, &Widget::isVisible);
        return shown == widgets.end() ? nullptr : *shown;
    }

    [[nodiscard]] QMessageBox* question() const { return showing<QMessageBox>(); }

    void press(const QKeySequence& keys) {
        window.activateWindow();
        std::ignore = QTest::qWaitForWindowActive(&window);
        QTest::keySequence(&window, keys);
    }

    /// Types a path into the file dialog that is open.
    [[nodiscard]] bool name_file(const QString& path) {
        auto* dialog = showing<QFileDialog>();
        if (dialog == nullptr) {
            return false;
        }
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(path);
        QTest::keyClick(name, Qt::Key_Return);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        return settle();
    }

    [[nodiscard]] bool drop(const QStringList& paths, QWidget* target = nullptr) {
        QList<QUrl> urls;
        std::ranges::transform(paths, std::back_inserter(urls), &QUrl::fromLocalFile);
        QMimeData data;
        data.setUrls(urls);
        QDragEnterEvent enter({5, 5}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent release({5, 5}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QCoreApplication::sendEvent(target != nullptr ? target : &window, &enter);
        QCoreApplication::sendEvent(target != nullptr ? target : &window, &release);
        return enter.isAccepted() && settle();
    }

    /// Replaces the text of one of the options, and presses Enter.
    void fill_in(const QString& option, const QString& text) const {
        auto& line = find<QLineEdit>(option);
        line.clear();
        QTest::keyClicks(&line, text);
        QTest::keyClick(&line, Qt::Key_Return);
    }

    void click(const QString& name) const { QTest::mouseClick(&find<QAbstractButton>(name), Qt::LeftButton); }

    void answer(const QString& name) const {
        click(name);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    /// Opens the picker unless it opens itself, and clicks an entry.
    static bool choose(QComboBox& box, const QString& name) {
        QCoreApplication::processEvents();
        if (!box.view()->isVisible()) {
            box.showPopup();
        }
        const int row = box.findText(name);
        const QModelIndex entry = box.model()->index(row, 0);
        box.view()->scrollTo(entry);
        QTest::mouseClick(box.view()->viewport(), Qt::LeftButton, {}, box.view()->visualRect(entry).center());
        QCoreApplication::processEvents();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        return row >= 0;
    }

    [[nodiscard]] QModelIndex listed(const QString& tensor) const {
        const QAbstractItemModel& rows = *table().model();
        return rows.match(rows.index(0, 0), Qt::DisplayRole, tensor, 1, Qt::MatchExactly | Qt::MatchRecursive)
            .value(0);
    }

    void click_cell(const QString& row, int column, Qt::KeyboardModifiers modifiers = {}) const {
        const QModelIndex cell = listed(row).siblingAtColumn(column);
        table().scrollTo(cell);
        QTest::mouseClick(table().viewport(), Qt::LeftButton, modifiers, table().visualRect(cell).center());
    }

    /// Clicks an entry of the menu of types. False if the menu is not open, or the entry is disabled.
    [[nodiscard]] bool pick(const QString& type) const {
        auto& menu = find<QMenu>("Tensor type");
        for (QAction* entry : menu.actions()) {
            if (menu.isVisible() && entry->isEnabled() && entry->text().startsWith(type + '\t')) {
                QTest::mouseClick(&menu, Qt::LeftButton, {}, menu.actionGeometry(entry).center());
                return !menu.isVisible();
            }
        }
        menu.hide();
        return false;
    }

    /// Takes the name of a tensor or a group.
    [[nodiscard]] bool pin(const QString& row, const QString& type) const {
        click_cell(row, TensorTableModel::type);
        return pick(type);
    }

    MainWindow window{workspace, runner};
};

} // namespace bitlathe::studio::testing
