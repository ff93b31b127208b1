#pragma once

#include "app/studio/models/tensor_table_model.hpp"
#include "app/studio/views/choice_box.hpp"
#include "app/studio/views/main_window.hpp"
#include "app/studio/views/message_list.hpp"
#include "tests/studio/session.hpp"

#include <QAbstractItemModelTester>
#include <QMessageBox>
#include <QPushButton>
#include <QTableView>

namespace bitlathe::studio::testing {

/// The real window, worked with mouse and key events. Widgets are found as a screen reader would name them.
struct WindowDriver : Session {
    explicit WindowDriver(const DemoShape& shape = tiny_shape) : Session(shape) {
        window.show();
        new QAbstractItemModelTester(table().model(), &window);
    }

    template <class Widget>
    [[nodiscard]] Widget& find(const QString& name) const {
        for (Widget* widget : window.findChildren<Widget*>()) {
            const auto* button = qobject_cast<QAbstractButton*>(widget);
            if (widget->accessibleName() == name || (button != nullptr && button->text() == name)) {
                return *widget;
            }
        }
        throw std::out_of_range("no widget is named " + name.toStdString());
    }

    [[nodiscard]] QTableView& table() const { return find<QTableView>("Tensors"); }
    [[nodiscard]] QList<Message> messages() const {
        return find<MessageList>("Errors and warnings").messages();
    }

    [[nodiscard]] QMessageBox* question() const {
        const auto boxes = window.findChildren<QMessageBox*>();
        const auto shown = std::ranges::find_if(boxes, &QMessageBox::isVisible);
        return shown == boxes.end() ? nullptr : *shown;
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
        return rows.match(rows.index(0, 0), Qt::DisplayRole, tensor, 1, Qt::MatchExactly).value(0);
    }

    [[nodiscard]] bool pin(const QString& tensor, const QString& type) const {
        const QModelIndex cell = listed(tensor).siblingAtColumn(TensorTableModel::type);
        table().scrollTo(cell);
        QTest::mouseClick(table().viewport(), Qt::LeftButton, {}, table().visualRect(cell).center());
        return choose(find<ChoiceBox>("Tensor type"), type);
    }

    MainWindow window{workspace, runner};
};

} // namespace bitlathe::studio::testing
