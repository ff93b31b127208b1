#pragma once

#include "app/cli/report_options.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/run.hpp"

#include <optional>
#include <string>

namespace bitlathe::cli {

struct QuantizeArguments {
    std::string input;
    std::string imatrix;
    std::string device = "auto";
    bool dry_run = false;
    bool verify = false;
    Recipe recipe;
    Destination destination;
    RunOptions options;
    ReportOptions reports;

    /// Reads their headers. Throws Error.
    [[nodiscard]] Inputs open_inputs() const;
    /// Throws the Error that a run would for a device or a file to reuse that cannot be opened.
    void check_without_running() const;
};

/// Those that `quantize` and `batch` share.
void add_quantize_flags(Parser& parser, QuantizeArguments& parsed);

/// The last word of a command line. Throws Error.
[[nodiscard]] std::size_t parse_threads(const std::string& word);

/// Nothing if it has printed the help. Throws Error.
[[nodiscard]] std::optional<QuantizeArguments> parse_quantize_arguments(Arguments arguments);

} // namespace bitlathe::cli
