#pragma once

#include "app/cli/commands.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/run.hpp"

#include <optional>
#include <string>

namespace bitlathe::cli {

struct QuantizeArguments {
    std::string input;
    std::string imatrix;
    std::string reference;
    std::string device = "auto";
    bool dry_run = false;
    Recipe recipe;
    /// Its `also_written` are the reports.
    Destination destination;
    RunOptions options;
};

/// Nothing if it has printed the help. Throws Error.
[[nodiscard]] std::optional<QuantizeArguments> parse_quantize_arguments(Arguments arguments);

} // namespace bitlathe::cli
