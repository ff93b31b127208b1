#pragma once

#include "app/studio/models/workspace.hpp"

#include <QAbstractTableModel>

#include <vector>

namespace bitlathe::studio {

/// The keys and values of the model, and what the plan does to them in the output.
class MetadataModel : public QAbstractTableModel {
public:
    enum Column : int { key, type, value, change, column_count };

    explicit MetadataModel(const Workspace& workspace, QObject* parent = nullptr);

    /// A row's whole value, such as a chat template with its line breaks, or an array an item to a line.
    [[nodiscard]] QString full_text(int row) const;

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;

private:
    struct Row {
        Metadata::Entry entry;
        /// Empty if the output has it as it is.
        QString change;
    };

    void refresh();

    const Workspace& workspace_;
    std::vector<Row> rows_;
};

} // namespace bitlathe::studio
