#include "app/cli/report_options.hpp"

#include "engine/os/paths.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace bitlathe::cli {
namespace {

using Word = const std::string&;

void add_file(ReportOptions& options, Word path, ReportFormat format) {
    if (path.empty()) {
        throw Error("the file's name is empty");
    }
    options.files.push_back({path, format});
}

} // namespace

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
        "--report", "FILE", [&](Word path) { add_file(options, path, report_format_of(path)); },
        "Save each tensor's figures as .json, .csv, .html, .md or .xml (JUnit); may be repeated");
    parser.option(
        "--junit", "FILE", [&](Word path) { add_file(options, path, ReportFormat::junit); },
        "Save JUnit XML, with a case for each tensor");
}

void add_reference_flags(Parser& parser, ReportOptions& options) {
    const auto set_reference = [&](Word name) {
        // An unset variable in a script must not turn the gate off.
        if (name.empty()) {
            throw Error("the name is empty");
        }
        options.reference = name;
    };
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
    parser.option("--reference", "FILE|builtin", set_reference,
                  "A GGUF file; or, on sampled rows, llama.cpp's libggml-base.so or our scalar backend");
    parser.option("--min-agreement", "SHARE", set_agreement,
                  fmt::format("The gate's least share of identical blocks in a tensor (default {})",
                              usual.min_agreement));
    parser.option("--max-mse-ratio", "RATIO", set_ratio,
                  fmt::format("The gate's largest MSE over the reference's, plain and weighted (default {})",
                              usual.max_mse_ratio));
}

void add_device_flags(Parser& parser, std::string& device, RunOptions& options) {
    const auto set_memory = [&](Word text) {
        const std::uint64_t bytes = parse_size(text).value_or(0);
        if (bytes == 0) {
            throw Error(fmt::format("{} is not a size such as 512M or 2G", excerpt(text)));
        }
        options.memory = bytes;
    };
    parser.option("--device", "DEVICE", device,
                  "auto (default), cpu, cpu:avx512, cpu:avx2, cpu:scalar, cuda or cuda:0,1");
    parser.option("--mem", "SIZE", set_memory, "The memory budget, with K, M or G (default 512M)");
}

void add_threads_flag(Parser& parser, RunOptions& options) {
    const auto set_threads = [&](Word text) {
        const std::int64_t threads = parse_integer(text).value_or(-1);
        if (threads < 0) {
            throw Error(fmt::format("{} is not a number of threads", excerpt(text)));
        }
        options.threads = threads;
    };
    parser.option("--threads", "N", set_threads, "How many threads to use (default: one for each processor)");
}

std::FILE* stream_for_results(const std::vector<std::string>& written) {
    const auto is_standard_output = [](Word path) { return os::probe_output(path).is_standard_output; };
    return std::ranges::any_of(written, is_standard_output) ? stderr : stdout;
}

} // namespace bitlathe::cli
