#pragma once

#include <span>
#include <string>

namespace bitlathe::cli {

enum class ExitStatus { done = 0, error = 1, check_failed = 2, interrupted = 130 };

/// The words after the command's name.
using Arguments = std::span<const std::string>;

// Each command has a file of its own and a row in main.cpp. It reports a failure by throwing Error.
ExitStatus quantize_command(Arguments arguments);
ExitStatus batch_command(Arguments arguments);
ExitStatus compare_command(Arguments arguments);
ExitStatus probe_command(Arguments arguments);
ExitStatus fit_command(Arguments arguments);
ExitStatus evaluate_command(Arguments arguments);
ExitStatus imatrix_command(Arguments arguments);
ExitStatus inspect_command(Arguments arguments);
ExitStatus demo_command(Arguments arguments);
ExitStatus devices_command(Arguments arguments);
ExitStatus selftest_command(Arguments arguments);
ExitStatus bench_command(Arguments arguments);

} // namespace bitlathe::cli
