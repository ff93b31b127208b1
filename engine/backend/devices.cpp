#include "engine/backend/cpu_backend.hpp"
#include "engine/error.hpp"

namespace bitlathe {

std::unique_ptr<Backend> open_backend(std::string_view device, const NoticeHandler& /*notify*/) {
    if (device == "auto" || device == "cpu") {
        return open_cpu_backend(cpu::best_isa());
    }
    for (const cpu::Isa isa : cpu::all_isas) {
        if (device == device_name(isa)) {
            return open_cpu_backend(isa);
        }
    }
    throw Error{"unknown device '" + std::string{device} + "'"};
}

std::vector<DeviceStatus> list_devices() {
    std::vector<DeviceStatus> devices;
    for (const cpu::Isa isa : cpu::all_isas) {
        devices.push_back({device_name(isa), cpu::is_supported(isa), ""});
    }
    return devices;
}

} // namespace bitlathe
