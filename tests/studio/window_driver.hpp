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

    /// Opens the picker unless it opens itself, and chooses with the keyboard.
    static bool choose(QComboBox& box, const QString& name) {
        QCoreApplication::processEvents();
        if (!box.view()->isVisible()) {
            box.showPopup();
        }
        const int row = box.findText(name);
        box.view()->setCurrentIndex(box.model()->index(row, 0));
        QTest::keyClick(box.view(), Qt::Key_Return);
        QCoreApplication::processEvents();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        return row >= 0;
    }

    [[nodiscard]] bool pin(std::string_view tensor, const QString& type) const {
        const QModelIndex cell = table().model()->index(row_of(tensor), TensorTableModel::type);
        table().scrollTo(cell);
        QTest::mouseClick(table().viewport(), Qt::LeftButton, {}, table().visualRect(cell).center());
        return choose(find<ChoiceBox>("Tensor type"), type);
    }

    MainWindow window{workspace, runner};
};

} // namespace bitlathe::studio::testing
