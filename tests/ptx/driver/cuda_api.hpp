#pragma once

// The project hides symbols by default. Those that cuda.h declares are the ones this library exports.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
