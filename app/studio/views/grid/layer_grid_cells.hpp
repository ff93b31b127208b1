#pragma once

#include "engine/plan/plan.hpp"

#include <QString>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace bitlathe::studio {

/// Arranges tensors in a column for each layer and a row for each role.
///
/// It goes by names alone, so that it suits any model: the first number in a name is the layer, and the rest
/// is the role. A tensor with no number has a row to itself, which it fills.
class GridCells {
public:
    /// A row or column of `header` stands for all of them.
    struct Cell {
        int row = 0;
        int column = 0;

        bool operator==(const Cell&) const = default;
    };
    static constexpr int header = -1;

    struct Row {
        QString label;
        /// Indices into the plan's tensors, by column.
        std::map<int, std::size_t> tensors;
        bool is_one_tensor = false;
    };

    GridCells() = default;
    GridCells(const Plan& plan, std::span<const std::size_t> tensors);

    [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
    /// The layer of each column.
    [[nodiscard]] const std::vector<std::int64_t>& layers() const { return layers_; }
    [[nodiscard]] int row_count() const { return static_cast<int>(rows_.size()); }
    [[nodiscard]] int column_count() const { return std::max(static_cast<int>(layers_.size()), 1); }

    [[nodiscard]] std::optional<std::size_t> tensor_at(Cell cell) const;
    [[nodiscard]] std::optional<Cell> cell_of(std::size_t tensor) const;
    /// The tensors in the rectangle that has these corners.
    [[nodiscard]] std::vector<std::size_t> tensors_between(Cell one, Cell other) const;

private:
    std::vector<Row> rows_;
    std::vector<std::int64_t> layers_;
};

} // namespace bitlathe::studio
