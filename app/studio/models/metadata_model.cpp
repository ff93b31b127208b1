#include "app/studio/models/metadata_model.hpp"

#include "app/studio/models/text.hpp"
#include "engine/text.hpp"

#include <QStringList>

#include <algorithm>
#include <unordered_map>

namespace bitlathe::studio {
namespace {

bool is_equal(const Value& one, const Value& other) {
    // Copies share their bytes, which saves comparing a vocabulary with itself.
    return one.type() == other.type() &&
           (one.encoded().data() == other.encoded().data() || one.encoded() == other.encoded());
}

} // namespace

MetadataModel::MetadataModel(const Workspace& workspace, QObject* parent)
    : HeadedTableModel({{"Key"}, {"Type"}, {"Value"}, {"In the output"}}, parent), workspace_(workspace) {
    connect(&workspace, &Workspace::plan_changed, this, &MetadataModel::refresh);
    refresh();
}

QString MetadataModel::full_text(int row) const {
    constexpr std::size_t most_bytes = 64 << 10;
    constexpr std::uint64_t most_items = 1000;
    const Value& content = rows_.at(row).entry.value;
    QStringList lines;
    if (const auto whole = content.as_string()) {
        std::string_view text = cut_to(*whole, most_bytes);
        const std::size_t left_out = whole->size() - text.size();
        while (!text.empty()) {
            const std::string_view line = text.substr(0, text.find('\n'));
            lines.append(shown(line));
            text.remove_prefix(std::min(line.size() + 1, text.size()));
        }
        if (left_out > 0) {
            lines.append("… and " + counted_text(left_out, "more byte"));
        }
    } else if (content.type() == ValueType::array) {
        for (const Value& item : content.first_items(most_items)) {
            lines.append(QString("%1\t%2").arg(QString::number(lines.size()), shown(item.summary())));
        }
        if (content.item_count() > most_items) {
            lines.append("… and " + counted_text(content.item_count() - most_items, "more item"));
        }
    } else {
        lines.append(shown(content.summary()));
    }
    return lines.join('\n');
}

QString MetadataModel::text(std::size_t row, int column) const {
    const Metadata::Entry& entry = rows_[row].entry;
    switch (column) {
    case key:
        return shown(entry.key);
    case type:
        return shown(entry.value.type_label());
    case value:
        return shown(entry.value.summary());
    default:
        return rows_[row].change;
    }
}

void MetadataModel::refresh() {
    std::vector<Row> rows;
    if (workspace_.has_model()) {
        const std::vector<Metadata::Entry>& output = workspace_.plan().files.front().metadata.entries();
        std::unordered_map<std::string_view, const Value*> unmatched;
        for (const Metadata::Entry& entry : output) {
            unmatched.emplace(entry.key, &entry.value);
        }
        for (const Metadata::Entry& entry : workspace_.inputs().model->metadata().entries()) {
            const auto written = unmatched.extract(entry.key);
            rows.push_back({entry});
            if (!written) {
                rows.back().change = "dropped";
            } else if (!is_equal(entry.value, *written.mapped())) {
                rows.back().change = "becomes " + shown(written.mapped()->summary());
            }
        }
        for (const Metadata::Entry& entry : output) {
            if (unmatched.contains(entry.key)) {
                rows.push_back({entry, "added"});
            }
        }
    }
    const auto is_same_row = [](const Row& one, const Row& other) {
        return one.entry.key == other.entry.key && one.change == other.change &&
               is_equal(one.entry.value, other.entry.value);
    };
    if (!std::ranges::equal(rows, rows_, is_same_row)) {
        beginResetModel();
        rows_ = std::move(rows);
        endResetModel();
    }
}

} // namespace bitlathe::studio
