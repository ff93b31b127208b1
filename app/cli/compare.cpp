#include "app/cli/commands.hpp"
#include "engine/error.hpp"

namespace bitlathe::cli {

ExitStatus compare_command(Arguments /*arguments*/) {
    throw Error("compare is not implemented");
}

} // namespace bitlathe::cli
