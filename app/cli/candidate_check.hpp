#pragma once

#include "app/cli/report_options.hpp"
#include "app/cli/terminal_run.hpp"
#include "engine/compare/comparison.hpp"

#include <cstdio>
#include <functional>

namespace bitlathe::cli {

/// What `compare` and `probe` share: measuring a finished file against its source.
struct CandidateCheck {
    std::string imatrix;
    std::string device = "auto";
    RunOptions options;
    ReportOptions reports;

    /// Adds the flags for reports and for running, and returns the paths of the source and the candidate.
    [[nodiscard]] std::vector<std::string> parse(Parser& parser, Arguments arguments);
    [[nodiscard]] Comparison open(Word source, Word candidate) const;
    /// Measures, saves the reports, and prints the figures and the verdict.
    [[nodiscard]] ExitStatus run(const Comparison& comparison,
                                 const std::function<Report(TerminalRun&)>& measure,
                                 void (*print_figures)(std::FILE*, const Report&)) const;
};

} // namespace bitlathe::cli
