#include "engine/os/paths.hpp"
#include "engine/plan/stages.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

namespace bitlathe {
namespace {

/// The path of each file that is read, by its identity.
std::map<os::FileId, std::string> files_read(const Plan& plan) {
    std::map<os::FileId, std::string> files;
    for (const Model* model : {plan.inputs.model.get(), plan.inputs.reference.model.get()}) {
        for (const os::FileRef& shard : model == nullptr ? std::span<const os::FileRef>{} : model->shards()) {
            files.emplace(shard.id, shard.path);
        }
    }
    if (const auto& imatrix = plan.inputs.imatrix) {
        files.emplace(imatrix->file().id, imatrix->path());
    }
    for (const std::string& path : plan.destination.also_read) {
        if (const auto id = os::identify(path)) {
            files.emplace(*id, path);
        }
    }
    return files;
}

class DestinationCheck {
public:
    DestinationCheck(const Plan& plan, Findings& findings) : inputs_(files_read(plan)), findings_(findings) {}

    /// False if the file cannot be written.
    bool add(const std::string& path, std::uint64_t bytes) {
        const std::string obstacle = obstacle_for(os::probe_output(path), bytes);
        if (!obstacle.empty()) {
            findings_.error(fmt::format("{}: cannot write: {}", printable(path), obstacle));
        }
        return obstacle.empty();
    }

private:
    std::string obstacle_for(const os::OutputTarget& target, std::uint64_t bytes) {
        if (const auto input = target.existing ? inputs_.find(*target.existing) : inputs_.end();
            input != inputs_.end()) {
            return fmt::format("it is the same file as the input {}", printable(input->second));
        }
        if (!target.obstacle.empty()) {
            return target.obstacle;
        }
        const bool is_repeated =
            target.is_stream ? target.is_standard_output && std::exchange(writes_standard_output_, true)
                             : !outputs_.insert(target.path).second;
        if (is_repeated) {
            return "another output goes to the same file";
        }
        if (bytes > target.largest_file) {
            return fmt::format("it takes {}, and files are limited to {} (ulimit -f)", format_size(bytes),
                               format_size(target.largest_file));
        }
        // An earlier output stays until the new one is complete, so its space does not count as free.
        const std::uint64_t needed = bytes_by_file_system_[target.file_system] += bytes;
        if (needed > target.free_bytes) {
            return fmt::format("too little disk space: {} is needed and {} is free", format_size(needed),
                               format_size(target.free_bytes));
        }
        return {};
    }

    std::map<os::FileId, std::string> inputs_;
    Findings& findings_;
    std::set<std::string> outputs_;
    bool writes_standard_output_ = false;
    std::map<std::uint64_t, std::uint64_t> bytes_by_file_system_;
};

} // namespace

void check_destination(const Plan& plan, Findings& findings) {
    DestinationCheck check{plan, findings};
    for (const PlannedFile& file : plan.files) {
        // What stops one shard would stop the rest.
        if (!check.add(file.path, file.bytes)) {
            break;
        }
    }
    for (const std::string& path : plan.destination.also_written) {
        check.add(path, 0);
    }
}

} // namespace bitlathe
