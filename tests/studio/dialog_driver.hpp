#pragma once

#include "app/studio/views/widgets/message_list.hpp"
#include "tests/studio/session.hpp"

#include <QAbstractItemModelTester>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QTableView>
#include <QTest>

namespace bitlathe::studio::testing {

/// One dialog or view over a session's workspace, worked with mouse and key events.
template <class Widget>
struct Driven : Session {
    explicit Driven(const DemoShape& shape = tiny_shape) : Session(shape) {
        for (const QTableView* table : widget.template findChildren<QTableView*>()) {
            new QAbstractItemModelTester(table->model(), &widget);
        }
    }

    template <class Child>
    [[nodiscard]] Child& child(const QString& name) const {
        for (Child* candidate : widget.template findChildren<Child*>()) {
            if (candidate->accessibleName() == name || candidate->objectName() == name ||
                (candidate->inherits("QAbstractButton") &&
                 candidate->property("text").toString().remove('&') == name)) {
                return *candidate;
            }
        }
        throw std::out_of_range("no widget is named " + name.toStdString());
    }

    [[nodiscard]] QString in_folder(const QString& name) const { return folder.filePath(name); }
    [[nodiscard]] bool can_click(const QString& name) const {
        return child<QAbstractButton>(name).isEnabled();
    }
    [[nodiscard]] QString status() const { return child<QLabel>("status").text(); }
    [[nodiscard]] bool await_status(const QString& part) const {
        return QTest::qWaitFor([&] { return status().contains(part); }, patience_ms);
    }

    [[nodiscard]] QString said() const {
        QStringList lines;
        for (const Message& message : child<MessageList>("Errors and warnings").messages()) {
            lines.append(message.text);
        }
        return lines.join('\n');
    }

    /// A line for each row, with `|` between the cells.
    [[nodiscard]] QStringList rows(const QString& table) const {
        const QAbstractItemModel& cells = *child<QTableView>(table).model();
        QStringList lines;
        for (int row = 0; row < cells.rowCount(); ++row) {
            QStringList line;
            for (int column = 0; column < cells.columnCount(); ++column) {
                line.append(cells.index(row, column).data().toString());
            }
            lines.append(line.join('|'));
        }
        return lines;
    }

    void click(const QString& name) const {
        auto& button = child<QAbstractButton>(name);
        // A check box responds only near its left end.
        QTest::mouseClick(&button, Qt::LeftButton, {}, QPoint(8, button.height() / 2));
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    void fill(const QString& name, const QString& text) const {
        auto& field = child<QLineEdit>(name);
        field.clear();
        field.insert(text);
    }

    /// Clicks the second cell of the row that starts with this text.
    void click_row(const QString& name, const QString& first_cell) const {
        auto& table = child<QTableView>(name);
        const QModelIndex cell =
            table.model()
                ->match(table.model()->index(0, 0), Qt::DisplayRole, first_cell, 1, Qt::MatchExactly)
                .value(0);
        table.scrollTo(cell);
        QTest::mouseClick(table.viewport(), Qt::LeftButton, {},
                          table.visualRect(cell.siblingAtColumn(1)).center());
    }

    Widget widget{workspace};
};

} // namespace bitlathe::studio::testing
