#pragma once

#include "app/cli/commands.hpp"
#include "app/cli/interrupts.hpp"
#include "app/cli/output.hpp"
#include "app/cli/status_line.hpp"

namespace bitlathe::cli {

/// What a command needs while it works through a model: a device, a progress bar, and Ctrl-C as a request to
/// stop. Results are printed after it has gone, and has erased its bar.
class TerminalRun {
public:
    explicit TerminalRun(std::string_view device) : backend_{open_backend(device, print_note)} {}

    [[nodiscard]] Backend& backend() const { return *backend_; }
    [[nodiscard]] std::stop_token stop() const { return interrupts_.token(); }
    [[nodiscard]] Observer observer() { return line_.progress_bar(); }

private:
    // First, since a GPU's driver starts threads.
    os::InterruptGuard interrupts_ = catch_interrupts();
    std::unique_ptr<Backend> backend_;
    StatusLine line_;
};

} // namespace bitlathe::cli
