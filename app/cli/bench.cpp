#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "app/cli/selection.hpp"
#include "engine/backend/speed.hpp"
#include "engine/error.hpp"
#include "engine/os/process.hpp"
#include "engine/plan/options.hpp"
#include "engine/text.hpp"
#include "kernels/matvec/job.hpp"

#include <fmt/core.h>

namespace bitlathe::cli {
namespace {

constexpr double seconds_each = 0.2;
constexpr std::string_view encoder_row = "{:<12}{:<9}{:>12}{:>12}\n";
constexpr std::string_view product_row = "{:<12}{:<9}{:>9}{:>12}{:>12}{:>13}\n";

std::string scaled(std::optional<double> speed, double factor) {
    return speed ? fmt::format("{:.1f}", *speed * factor) : "-";
}

void print_encoder(SpeedTest& test, const std::string& device, Type type, Effort effort) {
    const Speed speed = test.measure(type, effort, seconds_each);
    fmt::print(encoder_row, device, info(type).name, scaled(speed.end_to_end, 1e-6),
               scaled(speed.kernel, 1e-6));
}

void print_products(SpeedTest& test, const std::string& device, Type type) {
    for (const std::size_t columns : {1, most_product_columns}) {
        const Speed speed = test.measure_products(type, columns, seconds_each / 2);
        fmt::print(product_row, device, info(type).name, columns, scaled(speed.end_to_end, 1e-6),
                   scaled(speed.kernel, 1e-6), scaled(speed.kernel, info(type).bits_per_weight() / 8e9));
    }
}

} // namespace

ExitStatus bench_command(Arguments arguments) {
    Parser parser{
        "bench", "",
        "Measures how many weights a second each device encodes, from BF16 with importance. End to end "
        "is from memory to memory, with a GPU's transfers; kernel is a GPU's own work alone."};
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
    Effort effort = Effort::exact;
    parser.option(
        "--effort", "exact|best", [&](const std::string& text) { effort = parse_effort(text); },
        "The encoders' effort. The default is exact.");
    bool multiplies = false;
    parser.flag("--matvec", multiplies,
                "Measure probe's matrix-vector kernels instead, with 1 and 8 columns.");
    parser.footer("Example: bitlathe bench --device cpu --type Q4_K --threads 1");
    if (!parser.parse(arguments, 0, 0)) {
        return ExitStatus::done;
    }

    if (multiplies && effort != Effort::exact) {
        throw Error{"--effort is for the encoders, and cannot be used with --matvec"};
    }
    fmt::print("Millions of weights a second, with {}\n\n", counted(threads, "thread"));
    if (multiplies) {
        fmt::print(product_row, "device", "type", "columns", "end to end", "kernel", "kernel GB/s");
    } else {
        fmt::print(encoder_row, "device", "type", "end to end", "kernel");
    }
    for (const std::string& device : selection.devices()) {
        const std::unique_ptr<Backend> backend = open_backend(device, print_note);
        if (backend->is_simulated()) {
            print_message("skipped", backend->name() + ": an interpreter's times say nothing about a GPU");
            continue;
        }
        SpeedTest test{*backend, threads};
        for (const Type type : selection.types()) {
            if (multiplies) {
                print_products(test, backend->name(), type);
            } else {
                print_encoder(test, backend->name(), type, effort);
            }
            std::fflush(stdout);
        }
    }
    return ExitStatus::done;
}

} // namespace bitlathe::cli
