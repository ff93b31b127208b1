#include "engine/demo/demo.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/parser.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

namespace bitlathe::cli {

ExitStatus demo_command(Arguments arguments) {
    Parser parser{
        {.name = "bitlathe demo",
         .words = "DIR",
         .description = "Writes a small llama model of random weights, and an importance matrix for it.",
         .examples = {"bitlathe demo samples"}}};
    const DemoFiles files = write_demo(parser.parse(arguments, 1, 1).front());
    fmt::print("Wrote {}\nWrote {}\n", printable(files.model), printable(files.imatrix));
    return ExitStatus::done;
}

} // namespace bitlathe::cli
