#include "app/cli/commands.hpp"
#include "engine/error.hpp"

namespace bitlathe::cli {

ExitStatus batch_command(Arguments /*arguments*/) {
    throw Error("batch is not implemented");
}

} // namespace bitlathe::cli
