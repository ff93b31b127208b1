#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "app/cli/selection.hpp"
#include "engine/backend/speed.hpp"
#include "engine/error.hpp"
#include "engine/os/process.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

namespace bitlathe::cli {

ExitStatus bench_command(Arguments arguments) {
    Parser parser{
        "bench", "",
        "Measures how many weights a second each device encodes, from BF16 with importance. End to end "
        "is from memory to memory, with a GPU's transfers; kernel is a GPU's encoder alone."};
    const Selection selection{parser};
    std::size_t threads = os::processors();
    parser.option(
        "--threads", "N",
        [&](const std::string& text) {
            const std::int64_t count = parse_integer(text).value_or(0);
            if (count < 1 || count > 1024) {
                throw Error{excerpt(text) + " is not a number from 1 to 1024"};
            }
            threads = static_cast<std::size_t>(count);
        },
        "Threads to use. The default is one for each processor.");
    if (!parser.parse(arguments, 0, 0)) {
        return ExitStatus::done;
    }

    constexpr double seconds_each = 0.2;
    constexpr std::string_view row = "{:<12}{:<9}{:>12}{:>12}\n";
    fmt::print("Millions of weights a second, with {}\n\n", counted(threads, "thread"));
    fmt::print(row, "device", "type", "end to end", "kernel");
    for (const std::string& device : selection.devices()) {
        const std::unique_ptr<Backend> backend = open_backend(device, print_note);
        if (backend->is_simulated()) {
            print_message("skipped", backend->name() + ": an interpreter's times say nothing about a GPU");
            continue;
        }
        SpeedTest test{*backend, threads};
        for (const Type type : selection.types()) {
            const Speed speed = test.measure(type, seconds_each);
            fmt::print(row, backend->name(), info(type).name, fmt::format("{:.1f}", speed.end_to_end / 1e6),
                       speed.kernel ? fmt::format("{:.1f}", *speed.kernel / 1e6) : "-");
            std::fflush(stdout);
        }
    }
    return ExitStatus::done;
}

} // namespace bitlathe::cli
