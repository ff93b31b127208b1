#pragma once

#include "app/cli/commands.hpp"
#include "engine/os/interrupt_guard.hpp"

namespace bitlathe::cli {

/// Makes Ctrl-C a request to stop while the result lives. A second one ends the program at once.
[[nodiscard]] inline os::InterruptGuard catch_interrupts() {
    return os::InterruptGuard{static_cast<int>(ExitStatus::interrupted)};
}

} // namespace bitlathe::cli
