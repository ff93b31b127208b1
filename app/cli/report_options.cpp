#include "app/cli/report_options.hpp"

#include "engine/error.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace bitlathe::cli {

std::vector<std::string> ReportOptions::paths() const {
    std::vector<std::string> all(files.size());
    std::ranges::transform(files, all.begin(), &File::path);
    return all;
}

std::optional<Gate> ReportOptions::gate(Effort effort) const {
    if (!min_agreement && !max_mse_ratio) {
        return std::nullopt;
    }
    if (reference.empty()) {
        throw Error(
            fmt::format("{} needs --reference", min_agreement ? "--min-agreement" : "--max-mse-ratio"));
    }
    const Gate usual;
    return Gate{min_agreement.value_or(effort == Effort::best ? 0 : usual.min_agreement),
                max_mse_ratio.value_or(usual.max_mse_ratio)};
}

void ReportOptions::save(const Report& report) const {
    for (const File& file : files) {
        save_report(report, file.path, file.format);
    }
}

void add_report_flags(Parser& parser, ReportOptions& options) {
    parser.option(
        "--report", "FILE",
        [&](Word path) { options.files.push_back({not_empty(path), report_format_of(path)}); },
        "Save each tensor's figures as .json, .csv, .html, .md or .xml (JUnit); may be repeated");
    parser.option(
        "--junit", "FILE",
        [&](Word path) { options.files.push_back({not_empty(path), ReportFormat::junit}); },
        "Save JUnit XML, with a case for each tensor");
}

void add_reference_flags(Parser& parser, ReportOptions& options) {
    const auto set_agreement = [&](Word text) {
        const double share = parse_real(text).value_or(-1);
        if (std::isnan(share) || share < 0 || share > 1) {
            throw Error(fmt::format("{} is not a share from 0 to 1, such as 0.9", excerpt(text)));
        }
        options.min_agreement = share;
    };
    const auto set_ratio = [&](Word text) {
        const double ratio = parse_real(text).value_or(-1);
        if (!std::isfinite(ratio) || ratio <= 0) {
            throw Error(fmt::format("{} is not a ratio above 0, such as 1.005", excerpt(text)));
        }
        options.max_mse_ratio = ratio;
    };
    const Gate usual;
    parser.path("--reference", "FILE|builtin", options.reference,
                "A GGUF file; or, on sampled rows, llama.cpp's libggml-base.so or our scalar backend");
    parser.option("--min-agreement", "SHARE", set_agreement,
                  fmt::format("The gate's least share of identical blocks in a tensor (default {})",
                              usual.min_agreement));
    parser.option("--max-mse-ratio", "RATIO", set_ratio,
                  fmt::format("The gate's largest MSE over the reference's, plain and weighted (default {})",
                              usual.max_mse_ratio));
}

} // namespace bitlathe::cli
