#include "app/studio/views/table/tensor_delegate.hpp"

#include "app/studio/models/table/tensor_table_model.hpp"
#include "app/studio/theme.hpp"

#include <QPainter>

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

    if (index.data(TensorTableModel::choosable_role).toBool()) {
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        painter->save();
        draw_arrow(*painter, option.rect,
                   selected ? option.palette.highlightedText().color() : theme.faint_text);
        painter->restore();
    }
}

void TensorDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
    using Emphasis = TensorTableModel::Emphasis;
    QStyledItemDelegate::initStyleOption(option, index);
    const auto emphasis = index.data(TensorTableModel::emphasis_role).value<Emphasis>();
    option->font.setBold(emphasis == Emphasis::strong);
    option->font.setItalic(emphasis == Emphasis::partial);
    const Theme theme = theme_for(option->palette);
    if (emphasis == Emphasis::untouched) {
        option->palette.setColor(QPalette::Text, theme.faint_text);
    } else if (emphasis == Emphasis::warning || emphasis == Emphasis::error) {
        option->backgroundBrush =
            blend(emphasis == Emphasis::error ? theme.error : theme.warning, theme.surface, 0.72);
    }
    if (index.column() == TensorTableModel::name) {
        option->textElideMode = Qt::ElideMiddle;
    }
    option->state.setFlag(QStyle::State_HasFocus, false); // The whole row is the selection.
}

QSize RoomyDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const {
    return {0, option.fontMetrics.height() + 6};
}

} // namespace bitlathe::studio
