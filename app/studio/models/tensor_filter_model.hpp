#pragma once

#include <QSortFilterProxyModel>

namespace bitlathe::studio {

/// Sorts and filters a TensorTableModel. Rows without the figure that is sorted by come last in either order.
class TensorFilterModel : public QSortFilterProxyModel {
    Q_OBJECT

public:
    explicit TensorFilterModel(QObject* parent = nullptr);

    /// Whether to list the tensors that are never quantized, which are most of the rows in some models.
    void set_shows_untouched(bool shows);

protected:
    [[nodiscard]] bool filterAcceptsRow(int row, const QModelIndex& parent) const override;
    [[nodiscard]] bool lessThan(const QModelIndex& left, const QModelIndex& right) const override;

private:
    bool shows_untouched_ = false;
};

} // namespace bitlathe::studio
