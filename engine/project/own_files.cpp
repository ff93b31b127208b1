#include "engine/project/own_files.hpp"

#include "engine/error.hpp"
#include "engine/os/paths.hpp"
#include "engine/text.hpp"

namespace bitlathe {

void check_apart_from(const Plan& plan, const std::string& path) {
    const os::OutputTarget target = os::probe_output(path);
    const auto refuse = [&](const std::string& role) {
        throw Error(printable(path) + ": cannot be written, since it is " + role);
    };
    const auto check_input = [&](const std::string& input, const std::string& role) {
        if (target.existing && target.existing == os::identify(input)) {
            refuse(role);
        }
    };
    const auto check_shards = [&](const std::shared_ptr<const Model>& model, const std::string& role) {
        for (std::size_t shard = 0; model && shard < model->shards().size(); ++shard) {
            check_input(model->shards()[shard].path, role);
        }
    };

    check_shards(plan.inputs.model, "the model");
    check_shards(plan.inputs.reference.model, "the reference");
    check_input(plan.inputs.reference.library.path, "the reference");
    if (plan.inputs.imatrix) {
        check_input(plan.inputs.imatrix->path(), "the imatrix");
    }
    for (const std::string& input : plan.destination.also_read) {
        check_input(input, "an input");
    }
    for (const PlannedFile& file : plan.files) {
        if (!file.path.empty() && !target.path.empty() && os::probe_output(file.path).path == target.path) {
            refuse("the output");
        }
    }
}

} // namespace bitlathe
