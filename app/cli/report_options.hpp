#pragma once

#include "app/cli/parser.hpp"
#include "engine/report/report_file.hpp"
#include "engine/run/run.hpp"

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

// What quantize, compare and probe share: the flags for measuring and reporting, and the printed results.
namespace bitlathe::cli {

struct ReportOptions {
    struct File {
        std::string path;
        ReportFormat format = ReportFormat::json;
    };

    std::vector<File> files;
    /// For Reference::open.
    std::string reference;
    std::optional<double> min_agreement;
    std::optional<double> max_mse_ratio;

    [[nodiscard]] std::vector<std::string> paths() const;
    /// Nothing unless a threshold was given. The other then has its default, except that Effort::best, whose
    /// blocks are meant to differ, needs no agreement. Throws Error for a threshold without a reference.
    [[nodiscard]] std::optional<Gate> gate(Effort effort = Effort::exact) const;
    void save(const Report& report) const;
};

/// --report and --junit.
void add_report_flags(Parser& parser, ReportOptions& options);
/// --reference, --min-agreement and --max-mse-ratio.
void add_reference_flags(Parser& parser, ReportOptions& options);
/// --device and --mem.
void add_device_flags(Parser& parser, std::string& device, RunOptions& options);
/// --threads, for a command that does not take them as a word.
void add_threads_flag(Parser& parser, RunOptions& options);

/// Standard output, unless one of these files goes there.
[[nodiscard]] std::FILE* stream_for_results(const std::vector<std::string>& written);

/// The largest errors, the differences in metadata, and the agreement with the reference.
void print_measurements(std::FILE* stream, const Report& report);

/// The warnings, each failure with its worst block, and the verdict if anything was checked.
/// The status is `check_failed` for a failure, but `error` if the reference library failed.
[[nodiscard]] ExitStatus print_verdict(std::FILE* stream, const Report& report);

} // namespace bitlathe::cli
