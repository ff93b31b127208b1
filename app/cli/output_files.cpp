#include "app/cli/output_files.hpp"

#include "engine/error.hpp"
#include "engine/os/paths.hpp"
#include "engine/plan/stages.hpp"

#include <algorithm>

namespace bitlathe::cli {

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

std::FILE* stream_for_results(const std::vector<std::string>& written) {
    const auto is_standard_output = [](const std::string& path) {
        return os::probe_output(path).is_standard_output;
    };
    return std::ranges::any_of(written, is_standard_output) ? stderr : stdout;
}

} // namespace bitlathe::cli
