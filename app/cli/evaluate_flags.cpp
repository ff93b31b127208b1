#include "app/cli/evaluate_flags.hpp"

#include "app/cli/output.hpp"
#include "engine/error.hpp"
#include "engine/limits.hpp"
#include "engine/os/process.hpp"
#include "engine/plan/options.hpp"
#include "engine/plan/stages.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

namespace bitlathe::cli {
namespace {

using Word = const std::string&;

} // namespace

void add_evaluate_flags(Parser& parser, EvaluateOptions& options) {
    constexpr std::int64_t most = 1 << 20;
    options.program_remedy = "say where it is with --llama-perplexity";
    parser.option("--llama-perplexity", "PATH", options.program,
                  "The program, or a folder that holds it (default: on the PATH)");
    parser.option(
        "--llama-arg", "WORD", [&](Word word) { options.program_arguments.push_back(word); },
        "Pass a word on to it, as in --llama-arg=-ngl --llama-arg=99");
    parser.option(
        "--chunks", "N", [&](Word text) { options.chunks = parse_within(text, 0, most); },
        fmt::format("Read at most N chunks of the text; 0 for all (default {})", options.chunks));
    parser.option(
        "--context", "N",
        [&](Word text) { options.context = parse_within(text, EvaluateOptions::shortest_context, most); },
        fmt::format("Tokens in a chunk (default {})", options.context));
    parser.option(
        "--threads", "N", [&](Word text) { options.threads = parse_within(text, 0, limits::threads); },
        "The threads to use (default: one for each processor)");
    parser.option("--cache-dir", "DIR", options.cache_directory,
                  "Where to keep results for reuse (default ~/.cache/bitlathe)");
}

void check_outputs(const std::vector<std::string>& inputs, std::vector<std::string> outputs) {
    std::erase(outputs, "");
    const Plan writing_no_model{.destination = {.also_read = inputs, .also_written = std::move(outputs)}};
    Findings findings;
    check_destination(writing_no_model, findings);
    if (const auto found = std::move(findings).finish(writing_no_model); !found.empty()) {
        throw Error{found.front().message};
    }
}

std::vector<std::string> shard_paths(const Model& model) {
    std::vector<std::string> paths;
    for (const os::FileRef& shard : model.shards()) {
        paths.push_back(shard.path);
    }
    return paths;
}

StepLine::~StepLine() {
    if (os::terminal_width()) {
        std::fputs(erase_line, stderr);
    }
}

std::function<void(std::size_t, std::size_t)> StepLine::observer() const {
    return [this](std::size_t done, std::size_t total) {
        if (const auto width = os::terminal_width()) {
            const std::string line = total == 0 ? label_ : fmt::format("{}: {} of {}", label_, done, total);
            std::fputs(fmt::format("{}{}", erase_line, cut_to(line, *width - 1)).c_str(), stderr);
        }
    };
}

} // namespace bitlathe::cli
