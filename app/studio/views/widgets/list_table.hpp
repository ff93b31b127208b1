#pragma once

#include <QStyledItemDelegate>
#include <QTableView>

namespace bitlathe::studio {

/// Keeps a right-aligned figure clear of the next column, and an empty tick box visible on a dark surface.
class ListDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override;
};

/// A table that reads as a list: compact whole rows, no grid, and Tab leaves it.
class ListTable : public QTableView {
public:
    ListTable(const QString& name, QAbstractItemModel* model);

    /// Wide enough for the sample and for the heading. Measuring every row would stall on a large model.
    void fit_column(int column, const QString& sample);
};

} // namespace bitlathe::studio
