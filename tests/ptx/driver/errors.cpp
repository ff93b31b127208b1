#include "tests/ptx/driver/errors.hpp"

#include <algorithm>

namespace bitlathe::ptx {
namespace {

#define NAMED(name) CUDA_ERROR_##name, "CUDA_ERROR_" #name

constexpr ErrorInfo errors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error", false},
    {NAMED(INVALID_VALUE), "an argument is invalid", false},
    {NAMED(OUT_OF_MEMORY), "out of memory", false},
    {NAMED(NOT_INITIALIZED), "the driver is not initialised", false},
    {NAMED(DEINITIALIZED), "the driver is shutting down", false},
    {NAMED(STUB_LIBRARY), "the driver is only a stub", false},
    {NAMED(DEVICE_UNAVAILABLE), "the device is busy or unavailable", false},
    {NAMED(NO_DEVICE), "there is no device", false},
    {NAMED(INVALID_DEVICE), "there is no such device", false},
    {NAMED(INVALID_IMAGE), "the module image is invalid", false},
    {NAMED(INVALID_CONTEXT), "the context is invalid", false},
    {NAMED(NO_BINARY_FOR_GPU), "the module has no code for this device", false},
    {NAMED(ECC_UNCORRECTABLE), "a memory error could not be corrected", false},
    {NAMED(INVALID_PTX), "the PTX could not be compiled", false},
    {NAMED(JIT_COMPILER_NOT_FOUND), "the PTX compiler is missing", false},
    {NAMED(UNSUPPORTED_PTX_VERSION), "the PTX is newer than the driver", false},
    {NAMED(OPERATING_SYSTEM), "a system call failed", false},
    {NAMED(INVALID_HANDLE), "a handle is invalid", false},
    {NAMED(NOT_FOUND), "the name was not found", false},
    {NAMED(NOT_READY), "the work has not finished", false},
    {NAMED(ILLEGAL_ADDRESS), "a kernel used an illegal address", true},
    {NAMED(LAUNCH_OUT_OF_RESOURCES), "the launch needs too many resources", false},
    {NAMED(LAUNCH_TIMEOUT), "a kernel ran for too long", true},
    {NAMED(CONTEXT_IS_DESTROYED), "the context was destroyed", false},
    {NAMED(ASSERT), "an assertion failed in a kernel", true},
    {NAMED(HARDWARE_STACK_ERROR), "a kernel's stack is corrupt", true},
    {NAMED(ILLEGAL_INSTRUCTION), "a kernel ran an illegal instruction", true},
    {NAMED(MISALIGNED_ADDRESS), "a kernel used a misaligned address", true},
    {NAMED(INVALID_ADDRESS_SPACE), "a kernel used the wrong address space", true},
    {NAMED(INVALID_PC), "a kernel jumped to an invalid address", true},
    {NAMED(LAUNCH_FAILED), "a kernel failed", true},
    {NAMED(NOT_SUPPORTED), "the operation is not supported", false},
    {NAMED(SYSTEM_NOT_READY), "the system is not ready", false},
    {NAMED(SYSTEM_DRIVER_MISMATCH), "the kernel module and the driver library differ", false},
    {NAMED(UNKNOWN), "unknown error", false}};

#undef NAMED

} // namespace

void require(bool condition, std::string_view complaint) {
    if (!condition) {
        throw Misuse{CUDA_ERROR_INVALID_VALUE, std::string{complaint}};
    }
}

const ErrorInfo* describe(CUresult code) {
    const ErrorInfo* found = std::ranges::find(errors, code, &ErrorInfo::code);
    return found == std::end(errors) ? nullptr : found;
}

CUresult likely_failure(std::string_view function) {
    constexpr std::pair<std::string_view, CUresult> by_fragment[] = {
        {"cuInit", CUDA_ERROR_SYSTEM_DRIVER_MISMATCH},  {"Alloc", CUDA_ERROR_OUT_OF_MEMORY},
        {"Create", CUDA_ERROR_OUT_OF_MEMORY},           {"Retain", CUDA_ERROR_DEVICE_UNAVAILABLE},
        {"ModuleLoad", CUDA_ERROR_INVALID_PTX},         {"GetFunction", CUDA_ERROR_NOT_FOUND},
        {"Launch", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES}, {"Synchronize", CUDA_ERROR_LAUNCH_FAILED},
        {"Memcpy", CUDA_ERROR_ECC_UNCORRECTABLE}};
    for (const auto& [fragment, code] : by_fragment) {
        if (function.find(fragment) != std::string_view::npos) {
            return code;
        }
    }
    return CUDA_ERROR_UNKNOWN;
}

} // namespace bitlathe::ptx
