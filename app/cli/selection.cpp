#include "app/cli/selection.hpp"

#include "app/cli/output.hpp"
#include "engine/backend/backend.hpp"
#include "engine/error.hpp"
#include "engine/text.hpp"

namespace bitlathe::cli {

Selection::Selection(Parser& parser) {
    parser.option(
        "--device", "DEVICE", [this](const std::string& name) { devices_.push_back(name); },
        "Only this device, such as cuda or cpu:avx2. May be repeated.");
    parser.option(
        "--type", "TYPE",
        [this](const std::string& name) {
            const std::optional<Type> type = type_from_name(name);
            if (!type || !info(*type).has_kernels) {
                throw Error{excerpt(name) + " is not a tensor type that can be encoded"};
            }
            types_.push_back(*type);
        },
        "Only this tensor type, such as Q4_K. May be repeated.");
}

std::vector<std::string> Selection::devices() const {
    if (!devices_.empty()) {
        return devices_;
    }
    std::vector<std::string> names;
    for (const DeviceStatus& device : list_devices()) {
        if (device.available) {
            names.push_back(device.name);
        } else {
            print_message("skipped", device.name + ": " + printable(device.detail));
        }
    }
    return names;
}

std::vector<Type> Selection::types() const {
    std::vector<Type> types = types_;
    for (const TypeInfo& type : all_types) {
        if (types_.empty() && type.has_kernels) {
            types.push_back(type.type);
        }
    }
    return types;
}

} // namespace bitlathe::cli
