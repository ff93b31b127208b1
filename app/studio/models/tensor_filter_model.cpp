#include "app/studio/models/tensor_filter_model.hpp"

#include "app/studio/models/tensor_table_model.hpp"

namespace bitlathe::studio {

TensorFilterModel::TensorFilterModel(QObject* parent) : QSortFilterProxyModel(parent) {
    setSortRole(TensorTableModel::sort_role);
    setFilterKeyColumn(TensorTableModel::name);
    setFilterCaseSensitivity(Qt::CaseInsensitive);
}

void TensorFilterModel::set_shows_untouched(bool shows) {
    shows_untouched_ = shows;
    invalidateRowsFilter();
}

bool TensorFilterModel::filterAcceptsRow(int row, const QModelIndex& parent) const {
    using Emphasis = TensorTableModel::Emphasis;
    const QVariant emphasis =
        sourceModel()->index(row, TensorTableModel::name).data(TensorTableModel::emphasis_role);
    return (shows_untouched_ || emphasis.value<Emphasis>() != Emphasis::untouched) &&
           QSortFilterProxyModel::filterAcceptsRow(row, parent);
}

bool TensorFilterModel::lessThan(const QModelIndex& left, const QModelIndex& right) const {
    const bool has_left = left.data(sortRole()).isValid();
    if (has_left != right.data(sortRole()).isValid()) {
        return has_left == (sortOrder() == Qt::AscendingOrder);
    }
    return QSortFilterProxyModel::lessThan(left, right);
}

} // namespace bitlathe::studio
