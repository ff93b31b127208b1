#include "app/cli/commands.hpp"
#include "engine/error.hpp"

namespace bitlathe::cli {

ExitStatus fit_command(Arguments /*arguments*/) {
    throw Error("fit is not implemented");
}

} // namespace bitlathe::cli
