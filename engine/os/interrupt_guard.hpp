#pragma once

#include <memory>
#include <stop_token>

namespace bitlathe::os {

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
