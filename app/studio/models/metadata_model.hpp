#pragma once

#include "app/studio/models/headed_table_model.hpp"
#include "app/studio/models/workspace.hpp"

#include <vector>

namespace bitlathe::studio {

/// The keys and values of the model, and what the plan does to them in the output.
class MetadataModel : public HeadedTableModel {
public:
    enum Column : int { key, type, value, change };

    explicit MetadataModel(const Workspace& workspace, QObject* parent = nullptr);

    /// A row's whole value, such as a chat template with its line breaks, or an array an item to a line.
    [[nodiscard]] QString full_text(int row) const;

private:
    struct Row {
        Metadata::Entry entry;
        /// Empty if the output has it as it is.
        QString change;
    };

    void refresh();
    [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
    [[nodiscard]] QString text(std::size_t row, int column) const override;

    const Workspace& workspace_;
    std::vector<Row> rows_;
};

} // namespace bitlathe::studio
