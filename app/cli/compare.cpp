#include "engine/compare/compare.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "app/cli/report_options.hpp"
#include "app/cli/terminal_run.hpp"

namespace bitlathe::cli {
namespace {

constexpr const char* help_footer =
    R"(Without --reference, it measures each tensor's error and checks shapes and finite values. With one, it is also a
gate: a quantized tensor needs the reference's type and must meet both thresholds, and any other must be identical.
The exit status is 0 if all pass, 2 if a tensor fails and 1 for an error.

Example:
  bitlathe compare model-f16.gguf ours.gguf --reference theirs.gguf --imatrix imatrix.gguf --report report.html)";

} // namespace

ExitStatus compare_command(Arguments arguments) {
    ReportOptions reports;
    std::string imatrix;
    std::string device = "auto";
    RunOptions options;

    Parser parser{"compare", "SOURCE.gguf CANDIDATE.gguf",
                  "Measures a quantized model against its source, and checks it against a reference."};
    parser.option("--imatrix", "FILE", imatrix,
                  "An importance matrix, for the weighted error and a sampled reference");
    add_reference_flags(parser, reports);
    add_report_flags(parser, reports);
    add_device_flags(parser, device, options);
    add_threads_flag(parser, options);
    parser.footer(help_footer);
    const auto words = parser.parse(arguments, 2, 2);
    if (!words) {
        return ExitStatus::done;
    }
    const Gate gate = reports.gate().value_or(Gate{});

    const Inputs inputs{Model::open(words->front()), imatrix.empty() ? nullptr : Imatrix::open(imatrix),
                        Reference::open(reports.reference)};
    const Comparison comparison = pair_up(inputs, Model::open(words->back()));
    check_outputs(comparison, reports.paths());
    std::FILE* results = stream_for_results(reports.paths());

    const Report report = [&] {
        TerminalRun terminal{device};
        Report measured =
            compare(comparison, terminal.backend(), gate, options, terminal.observer(), terminal.stop());
        reports.save(measured);
        return measured;
    }();
    print_measurements(results, report);
    return print_verdict(results, report);
}

} // namespace bitlathe::cli
