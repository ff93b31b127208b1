#include "engine/backend/selftest.hpp"

#include "app/cli/commands.hpp"
#include "app/cli/output.hpp"
#include "app/cli/selection.hpp"

#include <fmt/core.h>

namespace bitlathe::cli {
namespace {

const char* verdict(const SelfTest& test) {
    if (test.identical_blocks != test.blocks) {
        return "FAILED: blocks differ";
    }
    if (!test.decodes_alike) {
        return "FAILED: decoded values differ";
    }
    if (!test.measures_alike) {
        return "FAILED: error sums or faults differ";
    }
    return test.multiplies_alike ? "ok" : "FAILED: matrix-vector products differ";
}

} // namespace

ExitStatus selftest_command(Arguments arguments) {
    Parser parser{{.name = "bitlathe selftest",
                   .description =
                       "Checks each type's encoder, decoder and matrix-vector kernel on every available "
                       "device against the scalar code, on generated weights. The errors shown are what "
                       "each type loses. Exits with 2 if any device differs.",
                   .examples = {"bitlathe selftest --type Q4_K --type IQ3_S"}}};
    const Selection selection{parser};
    parser.parse(arguments, 0, 0);

    constexpr Table::Align right = Table::Align::right;
    Table table{{{"device"},
                 {"type"},
                 {"identical blocks", right},
                 {"max abs error", right},
                 {"max rel error", right},
                 {"PSNR dB", right},
                 {"result"}}};
    int checks = 0;
    int failures = 0;
    for (const std::string& device : selection.devices()) {
        const std::unique_ptr<Backend> backend = open_backend(device, print_note);
        for (const Type type : selection.types()) {
            const SelfTest test = self_test(*backend, type);
            ++checks;
            failures += test.passed() ? 0 : 1;
            table.add_row({backend->name(), std::string{info(type).name},
                           fmt::format("{}/{}", test.identical_blocks, test.blocks),
                           fmt::format("{:.2e}", test.max_abs_error),
                           fmt::format("{:.2e}", test.max_rel_error),
                           test.psnr_db ? fmt::format("{:.1f}", *test.psnr_db) : "lossless", verdict(test)});
        }
    }
    table.print(stdout);
    fmt::print("\n{} of {} checks passed\n", checks - failures, checks);
    return failures == 0 ? ExitStatus::done : ExitStatus::check_failed;
}

} // namespace bitlathe::cli
