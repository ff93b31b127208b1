#include "engine/report/block_text.hpp"
#include "engine/report/summary.hpp"
#include "engine/report/writers.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::writers {
namespace {

// A pull request's comment is limited to 65,536 characters, and is for reading.
constexpr std::size_t most_listed = 20;
constexpr std::size_t most_errors = 10;

/// The first few of `items`, and how many are left.
template <class Item, class Line>
std::string some_lines(const std::vector<Item>& items, Line line) {
    std::string text;
    for (const Item& item : std::span{items}.first(std::min(items.size(), most_listed))) {
        text += line(item);
    }
    return items.size() > most_listed ? text + fmt::format("\nAnd {} more.\n", items.size() - most_listed)
                                      : text;
}

std::string facts_section(const Report& report) {
    std::string text = "\n";
    for (const auto& [label, quoted, remark] : report_facts(report)) {
        text += fmt::format("- **{}:** {}\n", label,
                            quoted.empty()   ? remark
                            : remark.empty() ? markdown_code(quoted)
                                             : fmt::format("{} ({})", markdown_code(quoted), remark));
    }
    return text;
}

std::string failures_section(const Report& report) {
    if (report.passed()) {
        return {};
    }
    std::string text = "\n### Failures\n\n| Tensor | Rule | Finding |\n| --- | --- | --- |\n";
    text += some_lines(report.failures, [](const Failure& failure) {
        // Only a library's last words are not our own.
        return fmt::format("| {} | `{}` | {} |\n", markdown_code(failure.tensor), name(failure.rule),
                           failure.rule == Failure::Rule::reference ? markdown_code(failure.message)
                                                                    : failure.message);
    });
    for (const TensorCase& one : tensor_cases(report)) {
        if (!one.failures.empty() && one.measured != nullptr && one.measured->worst_block) {
            text += fmt::format("\nThe worst block of {} is at {}.\n\n<details><summary>Scales and codes"
                                "</summary>\n\n```text\n",
                                markdown_code(one.name), locate_worst_block(*one.measured));
            for (const std::string& line : worst_block_lines(*one.measured)) {
                text += line + '\n';
            }
            return text + "```\n\n</details>\n";
        }
    }
    return text;
}

std::string types_section(const Report& report) {
    const auto error = report.probe ? &TensorReport::output_error : &TensorReport::relative_error;
    std::string text = fmt::format("\n### Types\n\n| Type | Tensors | Weights | Size | Largest {} error |\n"
                                   "| --- | ---: | ---: | ---: | ---: |\n",
                                   report.probe ? "output" : "relative");
    for (const TypeInfo& type : all_types) {
        std::uint64_t tensors = 0;
        std::uint64_t weights = 0;
        std::optional<double> largest;
        for (const TensorReport& tensor : report.tensors) {
            if (tensor.type == type.type) {
                ++tensors;
                weights += tensor.weights;
                largest = std::max(largest, tensor.*error);
            }
        }
        if (tensors != 0) {
            text += fmt::format("| {} | {} | {} | {} | {} |\n", type.name, tensors, weights,
                                format_size(type.bytes(weights)), error_text(largest));
        }
    }
    return report.tensors.empty() ? "" : text;
}

std::string errors_section(const Report& report) {
    const std::vector<Figure> figures = main_figures_in(report);
    std::string titles = "| Tensor | Type |";
    std::string rule = "| --- | --- |";
    for (const Figure& figure : figures) {
        titles += fmt::format(" {} |", figure.title);
        rule += " ---: |";
    }
    std::string rows;
    for (const TensorReport* tensor : largest_errors(report, most_errors)) {
        rows += fmt::format("| {} | {} |", markdown_code(tensor->name), info(tensor->type).name);
        for (const Figure& figure : figures) {
            rows += fmt::format(" {} |", figure.text(tensor->*figure.value));
        }
        rows += '\n';
    }
    return rows.empty()
               ? ""
               : fmt::format("\n### Largest errors\n\n{}\n{}\n{}\nThese figures describe single tensors, "
                             "not the model's quality.\n",
                             titles, rule, rows);
}

std::string notes_section(const Report& report) {
    std::string text;
    if (!report.warnings.empty()) {
        text += "\n### Warnings\n\n" + some_lines(report.warnings, [](const std::string& warning) {
                    return fmt::format("- {}\n", markdown_code(warning));
                });
    }
    if (!report.metadata_differences.empty()) {
        const auto shown = [](const std::optional<std::string>& value) {
            return value ? markdown_code(*value) : "absent";
        };
        text +=
            fmt::format("\n### Metadata that differs\n\n| Key | Here | In the {} |\n| --- | --- | --- |\n",
                        metadata_basis(report));
        text += some_lines(report.metadata_differences, [&](const MetadataDifference& difference) {
            return fmt::format("| {} | {} | {} |\n", markdown_code(difference.key), shown(difference.value),
                               shown(difference.other_value));
        });
    }
    return text;
}

} // namespace

std::string markdown(const Report& report) {
    return fmt::format("## {}\n", headline(report)) + facts_section(report) + failures_section(report) +
           types_section(report) + errors_section(report) + notes_section(report);
}

} // namespace bitlathe::writers
