#include "app/cli/commands.hpp"
#include "engine/error.hpp"

namespace bitlathe::cli {

ExitStatus probe_command(Arguments /*arguments*/) {
    throw Error("probe is not implemented");
}

} // namespace bitlathe::cli
