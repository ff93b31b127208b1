#pragma once

#include "app/cli/commands.hpp"
#include "engine/measure/report.hpp"

#include <cstdio>

namespace bitlathe::cli {

/// The largest errors, the differences in metadata, and the agreement with the reference.
void print_measurements(std::FILE* stream, const Report& report);

/// The warnings, each failure with its worst block, and the verdict if anything was checked.
/// The status is `check_failed` for a failure, but `error` if the reference library failed.
[[nodiscard]] ExitStatus print_verdict(std::FILE* stream, const Report& report);

} // namespace bitlathe::cli
