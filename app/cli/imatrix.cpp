#include "app/cli/commands.hpp"
#include "engine/error.hpp"

namespace bitlathe::cli {

ExitStatus imatrix_command(Arguments /*arguments*/) {
    throw Error("imatrix is not implemented");
}

} // namespace bitlathe::cli
