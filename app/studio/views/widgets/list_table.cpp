#include "app/studio/views/widgets/list_table.hpp"

#include "app/studio/theme.hpp"

#include <QHeaderView>

#include <algorithm>

namespace bitlathe::studio {

void ListDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
    QStyledItemDelegate::initStyleOption(option, index);
    if (option->displayAlignment.testFlag(Qt::AlignRight)) {
        option->text += QString(2, QChar::Nbsp);
    }
    // The style outlines the box in a darker shade of this colour.
    if (const Theme theme = theme_for(option->palette); theme.dark) {
        option->palette.setColor(QPalette::Window, theme.faint_text);
    }
}

ListTable::ListTable(const QString& name, QAbstractItemModel* model) {
    setAccessibleName(name);
    QTableView::setModel(model);
    setItemDelegate(new ListDelegate(this));
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setTabKeyNavigation(false);
    setShowGrid(false);
    setWordWrap(false);
    setAlternatingRowColors(true);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 7);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setStretchLastSection(true);
}

void ListTable::fit_column(int column, const QString& sample) {
    constexpr int margins = 22;
    setColumnWidth(column, std::max(horizontalHeader()->sectionSizeHint(column),
                                    fontMetrics().horizontalAdvance(sample) + margins));
}

} // namespace bitlathe::studio
