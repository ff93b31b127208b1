#pragma once

#include <QTableView>

namespace bitlathe::studio {

/// A table that reads as a list: compact whole rows, no grid, and Tab leaves it.
class ListTable : public QTableView {
public:
    ListTable(const QString& name, QAbstractItemModel* model);

    /// Wide enough for the sample and for the heading. Measuring every row would stall on a large model.
    void fit_column(int column, const QString& sample);
};

} // namespace bitlathe::studio
