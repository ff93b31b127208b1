#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "app/cli/progress_bar.hpp"
#include "app/cli/quantize_arguments.hpp"
#include "engine/os/paths.hpp"
#include "engine/os/process.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bitlathe::cli {
namespace {

using Align = Table::Align;

void print_findings(const Plan& plan) {
    constexpr std::size_t most_shown = 50;
    for (const Finding& finding :
         std::span{plan.findings}.first(std::min(plan.findings.size(), most_shown))) {
        print_message(finding.severity == Severity::error ? "error" : "warning", finding.message);
    }
    if (plan.findings.size() > most_shown) {
        print_message("note", fmt::format("{} more are not shown", plan.findings.size() - most_shown));
    }
}

std::string describe_output(const Plan& plan) {
    const std::string others =
        plan.files.size() > 1 ? " and " + counted(plan.files.size() - 1, "more shard") : "";
    return fmt::format("{}{}: {}, {} bytes ({}), {:.2f} bits per weight", printable(plan.files.front().path),
                       others, info(plan.recipe.mix).name, plan.bytes(), format_size(plan.bytes()),
                       plan.bits_per_weight());
}

void print_plan(const Plan& plan) {
    Table table{{{"tensor"}, {"shape"}, {"from"}, {"to"}, {"bytes", Align::right}, {"why"}}};
    for (const PlannedTensor& tensor : plan.tensors) {
        table.add_row({printable(tensor.name), tensor.shape.label(),
                       std::string{info(tensor.source->type).name}, std::string{info(tensor.type).name},
                       std::to_string(tensor.bytes()),
                       fmt::format("{}: {}", name(tensor.reason), tensor.why)});
    }
    table.print(stdout);
    fmt::print("\n{} {}\n", plan.can_run() ? "Would write" : "Cannot write", describe_output(plan));
}

std::string figure(std::optional<double> value) {
    return value ? fmt::format("{:.3e}", *value) : "-";
}

/// Rounded down, so that 100% means every block.
std::string percentage(std::optional<double> share) {
    return share ? fmt::format("{:.2f}%", std::floor(*share * 10000 + 1e-9) / 100) : "-";
}

void print_measurements(std::FILE* stream, const Report& report) {
    constexpr std::size_t most_shown = 5;
    std::vector<TensorReport> worst = report.tensors;
    std::erase_if(worst, [](const TensorReport& tensor) { return tensor.relative_error.value_or(0) == 0; });
    std::ranges::sort(worst, std::greater{},
                      [](const TensorReport& tensor) { return *tensor.relative_error; });
    worst.resize(std::min(worst.size(), most_shown));
    if (!worst.empty()) {
        Table table{{{"largest errors"},
                     {"type"},
                     {"relative error", Align::right},
                     {"mse", Align::right},
                     {"weighted mse", Align::right}}};
        for (const TensorReport& tensor : worst) {
            table.add_row({printable(tensor.name), std::string{info(tensor.type).name},
                           figure(tensor.relative_error), figure(tensor.mse), figure(tensor.weighted_mse)});
        }
        table.print(stream);
        fmt::print(stream, "\n");
    }

    if (!report.reference.empty()) {
        const auto other_types = std::ranges::count_if(report.tensors, [](const TensorReport& tensor) {
            return tensor.reference_type.value_or(tensor.type) != tensor.type;
        });
        fmt::print(stream, "Block agreement with {}{}: {}{}\n", printable(report.reference),
                   report.reference_sampled ? " (a self-check on sampled rows)" : "",
                   percentage(overall_agreement(report)),
                   other_types == 0
                       ? ""
                       : fmt::format(", not counting {} of another type", counted(other_types, "tensor")));
    }
}

/// Results go to standard output, unless a file does.
std::FILE* stream_for_results(const Plan& plan) {
    const auto is_standard_output = [](const std::string& path) {
        return os::probe_output(path).is_standard_output;
    };
    return is_standard_output(plan.files.front().path) ||
                   std::ranges::any_of(plan.destination.also_written, is_standard_output)
               ? stderr
               : stdout;
}

Report run_in_terminal(const Plan& plan, const QuantizeArguments& arguments) {
    const os::InterruptGuard interrupts{static_cast<int>(ExitStatus::interrupted)};
    const auto backend = open_backend(arguments.device, print_note);
    ProgressBar bar;
    Report report = run(
        plan, *backend, arguments.options, [&](const Progress& progress) { bar.show(progress); },
        interrupts.token());
    for (const std::string& path : arguments.destination.also_written) {
        save_report(report, path);
    }
    return report;
}

} // namespace

ExitStatus quantize_command(Arguments arguments) {
    const auto started = std::chrono::steady_clock::now();
    const auto parsed = parse_quantize_arguments(arguments);
    if (!parsed) {
        return ExitStatus::done;
    }
    const Inputs inputs{Model::open(parsed->input),
                        parsed->imatrix.empty() ? nullptr : Imatrix::open(parsed->imatrix),
                        Reference::open(parsed->reference)};
    const Plan planned = plan(inputs, parsed->recipe, parsed->destination);

    if (parsed->dry_run) {
        print_plan(planned);
    }
    print_findings(planned);
    if (!planned.can_run()) {
        return ExitStatus::error;
    }
    if (parsed->dry_run) {
        // The run would fail on a device that cannot be opened. `auto` always can, and may take a second.
        if (parsed->device != "auto") {
            std::ignore = open_backend(parsed->device);
        }
        return ExitStatus::done;
    }

    std::FILE* results = stream_for_results(planned);
    const Report report = run_in_terminal(planned, *parsed);
    print_measurements(results, report);
    fmt::print(results, "Wrote {}, in {:.2f} s on {}\n", describe_output(planned),
               std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count(),
               report.device);
    return ExitStatus::done;
}

} // namespace bitlathe::cli
