#include "engine/os/priority.hpp"

#include <unistd.h>

namespace bitlathe::os {

void lower_thread_priority() {
#ifdef __linux__
    constexpr int steps = 10;
    [[maybe_unused]] const int niceness = ::nice(steps); // On Linux it is the calling thread's alone.
#endif
}

} // namespace bitlathe::os
