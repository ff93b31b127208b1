#include "app/studio/views/tensor_delegate.hpp"

#include "app/studio/models/tensor_table_model.hpp"
#include "app/studio/theme.hpp"
#include "app/studio/views/choice_box.hpp"

#include <QEvent>
#include <QPainter>
#include <QTimer>

namespace bitlathe::studio {
namespace {

void draw_arrow(QPainter& painter, const QRectF& cell, const QColor& color) {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(cell.right() - 10, cell.center().y());
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawPolygon(QPolygonF({{-3.5, -2}, {3.5, -2}, {0, 2.5}}));
}

} // namespace

void TensorDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                           const QModelIndex& index) const {
    const Theme theme = theme_for(option.palette);
    if (const double share = index.data(TensorTableModel::share_role).toDouble(); share > 0) {
        QRectF bar = option.rect.adjusted(4, 3, 0, -3);
        bar.setWidth(bar.width() * share);
        const QColor hue = index.column() == TensorTableModel::size ? theme.faint_text : theme.ours;
        painter->fillRect(bar, blend(hue, theme.surface, 0.75));
    }

    QStyledItemDelegate::paint(painter, option, index);

    if (index.flags().testFlag(Qt::ItemIsEditable)) {
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        painter->save();
        draw_arrow(*painter, option.rect,
                   selected ? option.palette.highlightedText().color() : theme.faint_text);
        painter->restore();
    }
}

QWidget* TensorDelegate::createEditor(QWidget* parent, const QStyleOptionViewItem& /*option*/,
                                      const QModelIndex& index) const {
    auto* box = new ChoiceBox(parent);
    box->setAccessibleName("Tensor type");
    box->set_choices(index.data(TensorTableModel::choices_role).value<Choices>());
    // The list is the whole editor: it opens at once, and closing it ends the edit.
    QTimer::singleShot(0, box, &ChoiceBox::showPopup);
    connect(box, &ChoiceBox::popup_closed, this, &TensorDelegate::finish_editing, Qt::QueuedConnection);
    return box;
}

void TensorDelegate::setEditorData(QWidget* editor, const QModelIndex& index) const {
    static_cast<ChoiceBox*>(editor)->set_current(index.data(Qt::EditRole).toString());
}

void TensorDelegate::setModelData(QWidget* editor, QAbstractItemModel* model,
                                  const QModelIndex& index) const {
    model->setData(index, static_cast<ChoiceBox*>(editor)->currentText());
}

// On some platforms the list takes the focus, which would otherwise end the edit as it begins.
bool TensorDelegate::eventFilter(QObject* editor, QEvent* event) {
    return event->type() != QEvent::FocusOut && QStyledItemDelegate::eventFilter(editor, event);
}

void TensorDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
    using Emphasis = TensorTableModel::Emphasis;
    QStyledItemDelegate::initStyleOption(option, index);
    const auto emphasis = index.data(TensorTableModel::emphasis_role).value<Emphasis>();
    option->font.setBold(emphasis == Emphasis::pinned);
    option->font.setItalic(emphasis == Emphasis::partial);
    if (emphasis == Emphasis::untouched) {
        option->palette.setColor(QPalette::Text, theme_for(option->palette).faint_text);
    }
    option->state.setFlag(QStyle::State_HasFocus, false); // The whole row is the selection.
}

void TensorDelegate::finish_editing() {
    if (auto* editor = qobject_cast<QWidget*>(sender())) {
        Q_EMIT commitData(editor);
        Q_EMIT closeEditor(editor);
    }
}

} // namespace bitlathe::studio
