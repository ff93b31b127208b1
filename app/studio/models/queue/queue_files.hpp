#pragma once

#include "app/studio/models/headed_table_model.hpp"
#include "engine/batch/batch.hpp"

namespace bitlathe::studio {

/// A batch's files: their sizes once it is planned, and their errors and checksums once it has run.
class QueueFiles : public HeadedTableModel {
public:
    enum Column { file, size, bits, error, checksum };

    QueueFiles();

    void show_planned(const BatchPlan& batch);
    void show_rows(std::vector<BatchRow> rows);

private:
    [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
    [[nodiscard]] QString text(std::size_t row, int column) const override;

    std::vector<BatchRow> rows_;
};

} // namespace bitlathe::studio
