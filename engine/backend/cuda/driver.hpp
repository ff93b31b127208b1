#pragma once

#include "engine/backend/gpu_backend.hpp"

#include <cuda.h>

namespace bitlathe::cuda {

// cuda.h renames some of these with macros, to the versions that its declarations describe.
// clang-format off
#define BITLATHE_DRIVER_CALLS(CALL)                                                                          \
    CALL(cuInit) CALL(cuDriverGetVersion) CALL(cuGetErrorName) CALL(cuGetErrorString)                        \
    CALL(cuDeviceGetCount) CALL(cuDeviceGet) CALL(cuDeviceGetName) CALL(cuDeviceGetAttribute)                \
    CALL(cuDeviceTotalMem) CALL(cuDevicePrimaryCtxRetain) CALL(cuDevicePrimaryCtxRelease)                    \
    CALL(cuCtxSetCurrent) CALL(cuMemGetInfo) CALL(cuMemAlloc) CALL(cuMemFree) CALL(cuMemHostAlloc)           \
    CALL(cuMemFreeHost) CALL(cuMemcpyHtoDAsync) CALL(cuMemcpyDtoHAsync) CALL(cuMemsetD8Async)                \
    CALL(cuModuleLoadData) CALL(cuModuleUnload) CALL(cuModuleGetFunction) CALL(cuFuncGetAttribute)           \
    CALL(cuLaunchKernel) CALL(cuStreamCreate) CALL(cuStreamDestroy) CALL(cuStreamSynchronize)                \
    CALL(cuEventCreate) CALL(cuEventDestroy) CALL(cuEventRecord) CALL(cuEventSynchronize)                    \
    CALL(cuEventElapsedTime)
// clang-format on

/// The entry points of libcuda.so.1.
struct Driver {
#define BITLATHE_DECLARE(name) decltype(&::name) name = nullptr; // NOLINT
    BITLATHE_DRIVER_CALLS(BITLATHE_DECLARE)
#undef BITLATHE_DECLARE
};

/// Loads and starts the driver on first use. Throws DeviceError if there is none, or it is too old.
[[nodiscard]] const Driver& driver();

/// The GPU has too little free memory.
class OutOfMemory : public DeviceError {
public:
    using DeviceError::DeviceError;
};

/// Throws DeviceError unless the call succeeded. `action` completes "could not".
void check(CUresult result, std::string_view device, std::string_view action);

} // namespace bitlathe::cuda
