#include "app/studio/views/grid/layer_grid_cells.hpp"

#include "app/studio/models/text.hpp"
#include "engine/text.hpp"

#include <algorithm>
#include <string>

namespace bitlathe::studio {
namespace {

struct NameParts {
    /// The name with `*` for its layer.
    std::string role;
    std::optional<std::int64_t> layer;
};

// The layer is a number that stands alone, so the 1 of `conv1d` is none.
NameParts split(const std::string& name) {
    for (std::size_t start = 0; start < name.size();) {
        const std::size_t end = std::min(name.find_first_of("._-/", start), name.size());
        if (const auto layer = parse_integer(std::string_view(name).substr(start, end - start))) {
            return {name.substr(0, start) + '*' + name.substr(end), layer};
        }
        start = end + 1;
    }
    return {name};
}

QString label_for(std::string_view role) {
    constexpr std::string_view prefix = "blk.*.";
    constexpr std::string_view suffix = ".weight";
    if (role.starts_with(prefix)) {
        role.remove_prefix(prefix.size());
    }
    if (role.ends_with(suffix)) {
        role.remove_suffix(suffix.size());
    }
    return shown(role);
}

} // namespace

GridCells::GridCells(const Plan& plan, std::span<const std::size_t> tensors) {
    std::vector<NameParts> names;
    for (const std::size_t tensor : tensors) {
        names.push_back(split(plan.tensors[tensor].name));
        if (names.back().layer) {
            layers_.push_back(*names.back().layer);
        }
    }
    std::ranges::sort(layers_);
    layers_.erase(std::ranges::unique(layers_).begin(), layers_.end());

    std::map<std::string, std::size_t> row_of_role;
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        if (const auto& [role, layer] = names[index]; layer) {
            const auto [entry, is_new] = row_of_role.try_emplace(role, rows_.size());
            if (is_new) {
                rows_.push_back({label_for(role)});
            }
            const auto column = static_cast<int>(std::ranges::lower_bound(layers_, *layer) - layers_.begin());
            // The place is taken only where names differ by leading zeros.
            if (rows_[entry->second].tensors.try_emplace(column, tensors[index]).second) {
                continue;
            }
        }
        rows_.push_back({label_for(plan.tensors[tensors[index]].name), {{0, tensors[index]}}, true});
    }
}

std::optional<std::size_t> GridCells::tensor_at(Cell cell) const {
    if (cell.row < 0 || cell.row >= row_count() || cell.column < 0 || cell.column >= column_count()) {
        return std::nullopt;
    }
    const Row& row = rows_[static_cast<std::size_t>(cell.row)];
    const auto found = row.tensors.find(row.is_one_tensor ? 0 : cell.column);
    return found == row.tensors.end() ? std::nullopt : std::optional{found->second};
}

std::optional<GridCells::Cell> GridCells::cell_of(std::size_t tensor) const {
    for (int row = 0; row < row_count(); ++row) {
        for (const auto& [column, own] : rows_[static_cast<std::size_t>(row)].tensors) {
            if (own == tensor) {
                return Cell{row, column};
            }
        }
    }
    return std::nullopt;
}

std::vector<std::size_t> GridCells::tensors_between(Cell one, Cell other) const {
    const auto is_between = [](int value, int first, int second) {
        return first == header || second == header ||
               (value >= std::min(first, second) && value <= std::max(first, second));
    };
    // A tensor outside the layers is in no layer's column.
    const bool whole_columns =
        (one.row == header || other.row == header) && one.column != header && other.column != header;
    std::vector<std::size_t> tensors;
    for (int index = 0; index < row_count(); ++index) {
        const Row& row = rows_[static_cast<std::size_t>(index)];
        for (const auto& [column, tensor] : row.tensors) {
            if (is_between(index, one.row, other.row) &&
                (row.is_one_tensor ? !whole_columns : is_between(column, one.column, other.column))) {
                tensors.push_back(tensor);
            }
        }
    }
    return tensors;
}

} // namespace bitlathe::studio
