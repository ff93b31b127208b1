#include "engine/report/summary.hpp"
#include "engine/report/writers.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

namespace bitlathe::writers {
namespace {

/// A spreadsheet would run a cell that starts like a formula, even in quotes, unless an apostrophe comes
/// first.
std::string text_cell(std::string_view text) {
    const std::string plain = printable(text);
    std::string cell = trimmed(plain).find_first_of("=+-@") == 0 ? "\"'" : "\"";
    for (const char letter : plain) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell + '"';
}

struct Cell {
    std::string_view column;
    std::string value;
};

std::vector<Cell> measured_cells(const TensorReport& tensor) {
    std::vector<Cell> cells{
        {"source_type", std::string{info(tensor.source_type).name}},
        {"type", std::string{info(tensor.type).name}},
        {"reference_type", std::string{tensor.reference_type ? info(*tensor.reference_type).name : ""}},
        {"shape", tensor.shape.label()},
        {"bytes", std::to_string(tensor.bytes)},
        {"weights", std::to_string(tensor.weights)},
        {"non_finite", std::to_string(tensor.non_finite)}};
    for (const Figure& figure : all_figures) {
        const std::optional<double> value = tensor.*figure.value;
        cells.push_back({figure.field, value ? fmt::format("{}", *value) : ""});
    }
    cells.push_back({"blocks_compared", std::to_string(tensor.blocks_compared)});
    return cells;
}

} // namespace

std::string csv(const Report& report) {
    const std::vector<Cell> columns = measured_cells({});
    std::string text = "name";
    for (const Cell& cell : columns) {
        text += fmt::format(",{}", cell.column);
    }
    text += ",failures,reference,reference_kind,reference_sampled\r\n";

    for (const TensorCase& one : tensor_cases(report)) {
        text += text_cell(one.name);
        for (const Cell& cell :
             one.measured != nullptr ? measured_cells(*one.measured) : std::vector<Cell>(columns.size())) {
            text += ',' + cell.value;
        }
        std::string rules;
        for (const Failure* failure : one.failures) {
            rules += fmt::format("{}{}", rules.empty() ? "" : " ", name(failure->rule));
        }
        text += fmt::format(",{},{},{},{}\r\n", rules, text_cell(report.reference),
                            name(report.reference_kind), report.reference_sampled);
    }
    return text;
}

} // namespace bitlathe::writers
