#include "app/studio/models/tensor_table_model.hpp"

#include "app/studio/models/choices.hpp"
#include "app/studio/models/text.hpp"

#include <algorithm>
#include <array>

namespace bitlathe::studio {
namespace {

struct Heading {
    const char* title;
    const char* explanation;
};

constexpr std::array<Heading, TensorTableModel::column_count> headings{{
    {"Tensor", "Sorts in the order of the output file"},
    {"Shape", "Row length, rows, then experts"},
    {"Source", "The type in the model"},
    {"Type", "The type in the output. Click a tensor's type to pin another"},
    {"Why", "What gave the tensor its type"},
    {"Size", "In the output"},
    {"MSE", "Mean squared error: Σ(y−x)² / n"},
    {"Relative error", "Σ(y−x)² / Σx², for comparing tensors of different scale"},
    {"Agreement", "The share of blocks whose bytes equal the reference's"},
}};

QVariant alignment_of(int column) {
    const Qt::Alignment side = column >= TensorTableModel::size ? Qt::AlignRight : Qt::AlignLeft;
    return (side | Qt::AlignVCenter).toInt();
}

} // namespace

TensorTableModel::TensorTableModel(Workspace& workspace, const Runner& runner, QObject* parent)
    : QAbstractTableModel(parent), workspace_(workspace), runner_(runner) {
    connect(&workspace, &Workspace::model_about_to_change, this, [this] { beginResetModel(); });
    connect(&workspace, &Workspace::model_changed, this, [this] { endResetModel(); });
    connect(&workspace, &Workspace::plan_changed, this, &TensorTableModel::refresh);
    connect(&runner, &Runner::progressed, this, &TensorTableModel::refresh);
    refresh();
}

int TensorTableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(workspace_.plan().tensors.size());
}

int TensorTableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : column_count;
}

QVariant TensorTableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= column_count) {
        return {};
    }
    switch (role) {
    case Qt::DisplayRole:
        return headings.at(section).title;
    case Qt::ToolTipRole:
        return headings.at(section).explanation;
    case Qt::TextAlignmentRole:
        return alignment_of(section);
    default:
        return {};
    }
}

QVariant TensorTableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    const auto row = static_cast<std::size_t>(index.row());
    const auto column = static_cast<Column>(index.column());
    switch (role) {
    case Qt::DisplayRole:
        return text(row, column);
    case Qt::EditRole:
        return column == type && !workspace_.pinned_type(row) ? automatic_choice : text(row, column);
    case Qt::ToolTipRole:
        return column == name || column == why ? plain_tooltip(text(row, column)) : QVariant();
    case Qt::TextAlignmentRole:
        return alignment_of(column);
    case sort_role: {
        const std::optional<double> value = number(row, column);
        return column == why ? text(row, column) : value ? *value : QVariant();
    }
    case share_role:
        return share(row, column);
    case choices_role:
        return column == type ? QVariant::fromValue(tensor_type_choices(workspace_.plan(), row)) : QVariant();
    case emphasis_role:
        return QVariant::fromValue(emphasis(row, column));
    default:
        return {};
    }
}

Qt::ItemFlags TensorTableModel::flags(const QModelIndex& index) const {
    const bool editable = index.column() == type && !runner_.is_running() &&
                          workspace_.plan().tensors[index.row()].reason != Reason::not_eligible;
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, editable);
}

bool TensorTableModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::EditRole || !flags(index).testFlag(Qt::ItemIsEditable)) {
        return false;
    }
    const QString wanted = value.toString();
    const auto allows = [&](const Choice& choice) { return choice.enabled && choice.name == wanted; };
    if (std::ranges::none_of(tensor_type_choices(workspace_.plan(), index.row()), allows)) {
        return false;
    }
    workspace_.pin(index.row(), type_from_name(wanted.toStdString()));
    return true;
}

// Every row may change, because the bars are relative to the largest value.
void TensorTableModel::refresh() {
    largest_size_ = 0;
    largest_error_ = 0;
    for (std::size_t row = 0; row < workspace_.plan().tensors.size(); ++row) {
        largest_size_ = std::max(largest_size_, number(row, size).value_or(0));
        largest_error_ = std::max(largest_error_, number(row, relative_error).value_or(0));
    }
    if (rowCount() > 0) {
        Q_EMIT dataChanged(index(0, type), index(rowCount() - 1, column_count - 1));
    }
}

QString TensorTableModel::text(std::size_t row, Column column) const {
    const PlannedTensor& tensor = workspace_.plan().tensors[row];
    switch (column) {
    case name:
        return shown(tensor.name);
    case shape:
        return shown(tensor.shape.label()).replace('x', " × ");
    case source:
        return type_text(tensor.source->type);
    case type:
        return type_text(tensor.type);
    case why:
        return shown(tensor.why);
    case size:
        return size_text(tensor.bytes());
    default:
        break;
    }
    const std::optional<double> value = number(row, column);
    if (!value) {
        return {};
    }
    return column == agreement ? percent_text(*value) : error_text(*value);
}

std::optional<double> TensorTableModel::number(std::size_t row, Column column) const {
    const PlannedTensor& tensor = workspace_.plan().tensors[row];
    const TensorReport* figures = runner_.measured(row);
    switch (column) {
    case name:
        return static_cast<double>(row);
    case shape:
        return static_cast<double>(tensor.shape.weights());
    case source:
        return info(tensor.source->type).bits_per_weight();
    case type:
        return info(tensor.type).bits_per_weight();
    case size:
        return static_cast<double>(tensor.bytes());
    case mse:
        return figures ? figures->mse : std::nullopt;
    case relative_error:
        return figures ? figures->relative_error : std::nullopt;
    case agreement:
        return figures ? figures->block_agreement : std::nullopt;
    default:
        return std::nullopt;
    }
}

QVariant TensorTableModel::share(std::size_t row, Column column) const {
    const double largest = column == size ? largest_size_ : column == relative_error ? largest_error_ : 0;
    return largest > 0 ? number(row, column).value_or(0) / largest : QVariant();
}

TensorTableModel::Emphasis TensorTableModel::emphasis(std::size_t row, Column column) const {
    if (column == type && workspace_.pinned_type(row)) {
        return Emphasis::pinned;
    }
    if (workspace_.plan().tensors[row].reason == Reason::not_eligible) {
        return Emphasis::untouched;
    }
    const TensorReport* figures = runner_.measured(row);
    return column >= mse && figures && !figures->is_complete() ? Emphasis::partial : Emphasis::normal;
}

} // namespace bitlathe::studio
