#include "engine/backend/cpu_backend.hpp"
#include "engine/backend/fallback.hpp"
#include "engine/backend/gpu_backend.hpp"

#include <fmt/format.h>

#include <charconv>

namespace bitlathe {
namespace {

/// Empty unless the text is distinct numbers between commas.
std::vector<int> parse_ordinals(std::string_view text) {
    std::vector<int> ordinals;
    for (const char* next = text.data();; ++next) {
        int ordinal = -1;
        next = std::from_chars(next, text.data() + text.size(), ordinal).ptr;
        if (ordinal < 0 || std::ranges::find(ordinals, ordinal) != ordinals.end()) {
            return {};
        }
        ordinals.push_back(ordinal);
        if (next == text.data() + text.size()) {
            return ordinals;
        }
        if (*next != ',') {
            return {};
        }
    }
}

std::string describe(cpu::Isa isa) {
    if (!cpu::is_supported(isa)) {
        return "this processor lacks the instructions";
    }
    return isa == cpu::Isa::scalar ? "one block at a time"
                                   : fmt::format("{} blocks at a time", cpu::lanes(isa));
}

} // namespace

std::unique_ptr<Backend> open_backend(std::string_view device, const NoticeHandler& notify, Notices wanted) {
    if (device == "auto") {
        return open_gpu_or_cpu(notify, wanted);
    }
    if (device == "cpu") {
        return open_cpu_backend(cpu::best_isa());
    }
    if (constexpr std::string_view prefix = "cpu:"; device.starts_with(prefix)) {
        if (const std::optional<cpu::Isa> isa = cpu::isa_named(device.substr(prefix.size()))) {
            return open_cpu_backend(*isa);
        }
    }
    if (device == "cuda") {
        return open_gpu_backend({0});
    }
    if (constexpr std::string_view prefix = "cuda:"; device.starts_with(prefix)) {
        if (const std::vector<int> ordinals = parse_ordinals(device.substr(prefix.size()));
            !ordinals.empty()) {
            return open_gpu_backend(ordinals);
        }
    }
    std::string cpus;
    for (const cpu::Isa isa : cpu::built_isas) {
        cpus += device_name(isa) + ", ";
    }
    throw Error{fmt::format(
        "unknown device {:?}: use auto, cpu, {}cuda, or a list of different GPUs such as cuda:0,1", device,
        cpus)};
}

std::vector<DeviceStatus> list_devices() {
    std::vector<DeviceStatus> devices = list_gpus();
    for (const cpu::Isa isa : cpu::built_isas) {
        devices.push_back({device_name(isa), cpu::is_supported(isa), describe(isa)});
    }
    return devices;
}

} // namespace bitlathe
