#pragma once

namespace bitlathe::os {

/// Lets the process's other threads go before this one, and before any that it starts. Does nothing where a
/// thread has no priority of its own.
void lower_thread_priority();

} // namespace bitlathe::os
