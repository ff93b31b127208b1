#pragma once

#include "app/cli/parser.hpp"
#include "engine/plan/recipe.hpp"
#include "engine/report/report_file.hpp"

#include <optional>
#include <string>
#include <vector>

// The flags that ask for a comparison with a reference, and for reports.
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

} // namespace bitlathe::cli
