#include "app/cli/candidate_check.hpp"

#include "app/cli/common_flags.hpp"
#include "app/cli/output_files.hpp"
#include "app/cli/report_printing.hpp"

namespace bitlathe::cli {

std::vector<std::string> CandidateCheck::parse(Parser& parser, Arguments arguments) {
    add_report_flags(parser, reports);
    add_device_flags(parser, device, options);
    add_threads_flag(parser, options.threads);
    return parser.parse(arguments, 2, 2);
}

Comparison CandidateCheck::open(Word source, Word candidate) const {
    const Inputs inputs{Model::open(source), open_imatrix_if_named(imatrix),
                        Reference::open(reports.reference)};
    return pair_up(inputs, Model::open(candidate));
}

ExitStatus CandidateCheck::run(const Comparison& comparison,
                               const std::function<Report(TerminalRun&)>& measure,
                               void (*print_figures)(std::FILE*, const Report&)) const {
    check_outputs(comparison, reports.paths());
    std::FILE* results = stream_for_results(reports.paths());
    const Report report = [&] {
        TerminalRun terminal{device};
        Report measured = measure(terminal);
        reports.save(measured);
        return measured;
    }();
    print_figures(results, report);
    return print_verdict(results, report);
}

} // namespace bitlathe::cli
