#include "engine/os/process.hpp"

#include "engine/os/environment.hpp"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace bitlathe::os {

std::size_t processors() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
    return std::max(1U, std::thread::hardware_concurrency());
}

std::optional<std::size_t> terminal_width() {
    winsize size{};
    if (environment_variable("TERM") == "dumb" || ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) {
        return std::nullopt;
    }
    return size.ws_col == 0 ? 80 : size.ws_col;
}

} // namespace bitlathe::os
