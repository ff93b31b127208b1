#include "app/cli/commands.hpp"
#include "engine/error.hpp"

namespace bitlathe::cli {

ExitStatus evaluate_command(Arguments /*arguments*/) {
    throw Error("evaluate is not implemented");
}

} // namespace bitlathe::cli
