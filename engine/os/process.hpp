#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>

namespace bitlathe::os {

/// How many processors this process may run on.
[[nodiscard]] std::size_t processors();

/// The columns of the terminal behind standard error, or nothing if it is not one that can redraw a line.
[[nodiscard]] std::optional<std::size_t> terminal_width();

/// While it lives, Ctrl-C, SIGTERM and SIGHUP request a stop, and a closed pipe or a file size limit gives a
/// write error, where each would have ended the process. Create it before any other thread.
class InterruptGuard {
public:
    /// A second interrupt ends the process at once with `exit_status`.
    explicit InterruptGuard(int exit_status);
    ~InterruptGuard();

    [[nodiscard]] std::stop_token token() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace bitlathe::os
