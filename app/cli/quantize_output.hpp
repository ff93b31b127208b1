#pragma once

#include "app/cli/commands.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/run.hpp"

#include <span>

// What `quantize` and `batch` both print.
namespace bitlathe::cli {

/// To standard error, up to a limit.
void print_findings(std::span<const Finding> findings);

/// Under `--effort best`, says which of the plans' types it does not change.
void print_effort_note(std::span<const Plan> plans);

/// Checks the files of plans whose findings are not about the disk, and prints a line for each.
[[nodiscard]] ExitStatus verify_in_terminal(std::span<const Plan> plans, const RunOptions& options);

} // namespace bitlathe::cli
