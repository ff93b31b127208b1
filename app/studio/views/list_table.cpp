#include "app/studio/views/list_table.hpp"

#include <QHeaderView>

#include <algorithm>

namespace bitlathe::studio {

ListTable::ListTable(const QString& name, QAbstractItemModel* model) {
    setAccessibleName(name);
    QTableView::setModel(model);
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
    constexpr int margins = 18;
    setColumnWidth(column, std::max(horizontalHeader()->sectionSizeHint(column),
                                    fontMetrics().horizontalAdvance(sample) + margins));
}

} // namespace bitlathe::studio
