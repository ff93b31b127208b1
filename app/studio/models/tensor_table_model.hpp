#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"

#include <QAbstractTableModel>

#include <optional>

namespace bitlathe::studio {

/// A row for each tensor of the plan, with its measurements. Editing the type column pins the tensor.
class TensorTableModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : int { name, shape, source, type, why, size, mse, relative_error, agreement, column_count };

    enum Role : int {
        /// The raw value to sort by; invalid where nothing was measured.
        sort_role = Qt::UserRole,
        /// The length of the bar behind the text, from 0 to 1.
        share_role,
        /// The Choices for the type column.
        choices_role,
        emphasis_role,
    };

    enum class Emphasis { normal, pinned, untouched, partial };
    Q_ENUM(Emphasis)

    TensorTableModel(Workspace& workspace, const Runner& runner, QObject* parent = nullptr);

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;
    /// Takes the name of an enabled choice.
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

private:
    void refresh();
    [[nodiscard]] QString text(std::size_t row, Column column) const;
    [[nodiscard]] std::optional<double> number(std::size_t row, Column column) const;
    [[nodiscard]] QVariant share(std::size_t row, Column column) const;
    [[nodiscard]] Emphasis emphasis(std::size_t row, Column column) const;

    Workspace& workspace_;
    const Runner& runner_;
    double largest_size_ = 0;
    double largest_error_ = 0;
};

} // namespace bitlathe::studio
