#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "app/cli/parser.hpp"
#include "engine/backend/backend.hpp"
#include "engine/text.hpp"

namespace bitlathe::cli {

ExitStatus devices_command(Arguments arguments) {
    Parser parser{{.name = "bitlathe devices",
                   .description = "Lists what --device can name, fastest first, and why any is unavailable.",
                   .examples = {"bitlathe devices"}}};
    parser.parse(arguments, 0, 0);
    Table table{{{"device"}, {"status"}, {"detail"}}};
    for (const DeviceStatus& device : list_devices()) {
        table.add_row(
            {device.name, device.available ? "available" : "unavailable", printable(device.detail)});
    }
    table.print(stdout);
    return ExitStatus::done;
}

} // namespace bitlathe::cli
