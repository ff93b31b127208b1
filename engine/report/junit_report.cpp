#include "engine/os/folders.hpp"
#include "engine/report/block_text.hpp"
#include "engine/report/summary.hpp"
#include "engine/report/writers.hpp"

#include <fmt/core.h>

namespace bitlathe::writers {
namespace {

struct Counts {
    std::size_t failures = 0;
    std::size_t errors = 0;
    std::size_t skipped = 0;
};

/// A case may have only one such element, so it stands for all the rules that the tensor broke.
std::string failure_element(const TensorCase& one, Counts& counts) {
    const Failure& first = *one.failures.front();
    const bool is_error = first.rule == Failure::Rule::reference;
    ++(is_error ? counts.errors : counts.failures);

    std::string details;
    for (const Failure* failure : one.failures) {
        details += fmt::format("{}: {}\n", name(failure->rule), markup_text(failure->message));
    }
    if (one.measured != nullptr && one.measured->worst_block) {
        details += fmt::format("worst block: {}\n", locate_worst_block(*one.measured));
        for (const std::string& line : worst_block_lines(*one.measured)) {
            details += line + '\n';
        }
    }
    return fmt::format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n", is_error ? "error" : "failure",
                       name(first.rule), markup_text(first.message), details);
}

std::string figures_element(const TensorReport& tensor) {
    std::string text = fmt::format("type={}", info(tensor.type).name);
    for (const Figure& figure : all_figures) {
        if (const std::optional<double> value = tensor.*figure.value) {
            text += fmt::format(" {}={}", figure.field, *value);
        }
    }
    return fmt::format("      <system-out>{}</system-out>\n", text);
}

std::string properties(const Report& report) {
    std::string text;
    const auto add = [&](std::string_view key, std::string_view value) {
        text += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", key, markup_text(value));
    };
    add("input", report.input);
    add("imatrix", report.imatrix);
    add("device", report.device);
    add("reference", report.reference);
    add("reference_kind", name(report.reference_kind));
    add("reference_sampled", report.reference_sampled ? "true" : "false");
    if (report.gate) {
        add("min_agreement", fmt::format("{}", report.gate->min_agreement));
        add("max_mse_ratio", fmt::format("{}", report.gate->max_mse_ratio));
    }
    return text;
}

std::string notes(const Report& report) {
    std::string text = headline(report) + '\n';
    for (const std::string& warning : report.warnings) {
        text += fmt::format("warning: {}\n", markup_text(warning));
    }
    for (const auto& [key, value, other_value] : report.metadata_differences) {
        text += fmt::format("metadata {}: {}, and {} in the {}\n", markup_text(key),
                            markup_text(value.value_or("absent")),
                            markup_text(other_value.value_or("absent")), metadata_basis(report));
    }
    return text;
}

} // namespace

std::string junit(const Report& report) {
    // Several models' reports can be shown together, so the model's name sets their cases apart.
    const std::string path = report.outputs.empty() ? "" : report.outputs.front();
    const std::string model = markup_text(os::name_of(path));
    const bool is_checked = report.gate || report.command != "quantize";

    const std::vector<TensorCase> cases = tensor_cases(report);
    Counts counts;
    std::string elements;
    for (const TensorCase& one : cases) {
        elements +=
            fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n", model, markup_text(one.name));
        if (!one.failures.empty()) {
            elements += failure_element(one, counts);
        } else if (!is_checked) {
            ++counts.skipped;
            elements += "      <skipped message=\"no threshold was given, so the gate was not applied\"/>\n";
        }
        elements += (one.measured != nullptr ? figures_element(*one.measured) : "") + "    </testcase>\n";
    }

    return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bitlathe {command}" tests="{tests}" failures="{failures}" errors="{errors}">
  <testsuite name="{model}" tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}">
    <properties>
{properties}    </properties>
{cases}    <system-out>{notes}</system-out>
  </testsuite>
</testsuites>
)",
                       fmt::arg("command", report.command), fmt::arg("model", model),
                       fmt::arg("tests", cases.size()), fmt::arg("failures", counts.failures),
                       fmt::arg("errors", counts.errors), fmt::arg("skipped", counts.skipped),
                       fmt::arg("properties", properties(report)), fmt::arg("cases", elements),
                       fmt::arg("notes", notes(report)));
}

} // namespace bitlathe::writers
