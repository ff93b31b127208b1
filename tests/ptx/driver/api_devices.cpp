#include "tests/ptx/driver/driver.hpp"
#include "tests/ptx/driver/limits.hpp"

#include <cstdio>

// The API's calls about errors, devices and contexts.
using namespace bitlathe::ptx;

namespace {

constexpr std::pair<CUdevice_attribute, unsigned> attributes[] = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, compute_capability / 10},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, compute_capability % 10},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
    {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 0},
    {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT},
    {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 2},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, warp_size},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_threads_per_block},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, max_block_size[0]},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, max_block_size[1]},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, max_block_size[2]},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, max_grid_size[0]},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, max_grid_size[1]},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, max_grid_size[2]},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, max_shared_bytes},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
    {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536}};

unsigned attribute_value(CUdevice_attribute wanted) {
    for (const auto& [attribute, value] : attributes) {
        if (attribute == wanted) {
            return value;
        }
    }
    throw Misuse{CUDA_ERROR_INVALID_VALUE,
                 fmt::format("attribute {} is not implemented", static_cast<int>(wanted))};
}

CUresult error_text(CUresult code, const char** result, const char* ErrorInfo::* field) {
    const ErrorInfo* error = describe(code);
    if (result != nullptr) {
        *result = error == nullptr ? nullptr : error->*field;
    }
    return error != nullptr && result != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUcontext handle_of(Context* context) {
    return reinterpret_cast<CUcontext>(context);
}

Context* context_behind(CUcontext handle) {
    for (Context& context : driver().contexts) {
        if (handle_of(&context) == handle && context.is_active()) {
            return &context;
        }
    }
    throw Misuse{CUDA_ERROR_INVALID_CONTEXT, "that is not a retained context"};
}

CUresult bind_context(std::string_view name, const std::function<void(std::vector<Context*>&)>& body) {
    const CUresult result = call(name, [&] { body(this_thread_state().contexts); });
    this_thread_state().binding_failed = result != CUDA_SUCCESS;
    return result;
}

} // namespace

CUresult cuGetErrorName(CUresult error, const char** name) {
    return error_text(error, name, &ErrorInfo::name);
}

CUresult cuGetErrorString(CUresult error, const char** text) {
    return error_text(error, text, &ErrorInfo::text);
}

CUresult cuInit(unsigned flags) {
    return call_before_init("cuInit", [&] {
        require(flags == 0, "the flags must be 0");
        if (driver().settings.devices == 0) {
            throw Refusal{CUDA_ERROR_NO_DEVICE};
        }
        driver().is_initialised = true;
    });
}

CUresult cuDriverGetVersion(int* version) {
    return call_before_init("cuDriverGetVersion", [&] { give(version, driver().settings.driver_version); });
}

CUresult cuDeviceGetCount(int* count) {
    return call("cuDeviceGetCount", [&] { give(count, driver().settings.devices); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    return call("cuDeviceGet", [&] { give(device, driver().context_of(ordinal).device()); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
    return call("cuDeviceGetName", [&] {
        driver().context_of(device);
        require(name != nullptr && length > 0, "there is no room for the name");
        std::snprintf(name, static_cast<size_t>(length), "PTX stand-in (interpreter, not a GPU)");
    });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    return call("cuDeviceGetAttribute", [&] {
        driver().context_of(device);
        give(value, attribute_value(attribute));
    });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
    return call("cuDeviceTotalMem", [&] {
        driver().context_of(device);
        give(bytes, driver().settings.memory);
    });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    return call("cuDevicePrimaryCtxRetain", [&] {
        Context& primary = driver().context_of(device);
        give(context, handle_of(&primary));
        primary.retain();
    });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    const CUresult result = call("cuDevicePrimaryCtxRelease", [&] {
        driver().context_of(device).release([&] { driver().tear_down(device); });
    });
    if (result != CUDA_SUCCESS && device >= 0 && device < driver().settings.devices) {
        driver().context_of(device).excuse_reference();
    }
    return result;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    return bind_context("cuCtxSetCurrent", [&](std::vector<Context*>& stack) {
        Context* const chosen = context == nullptr ? nullptr : context_behind(context);
        if (!stack.empty()) {
            stack.pop_back();
        }
        if (chosen != nullptr) {
            stack.push_back(chosen);
        }
    });
}

CUresult cuCtxPushCurrent(CUcontext context) {
    return bind_context("cuCtxPushCurrent",
                        [&](std::vector<Context*>& stack) { stack.push_back(context_behind(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    return call("cuCtxPopCurrent", [&] {
        std::vector<Context*>& stack = this_thread_state().contexts;
        if (stack.empty()) {
            throw Misuse{CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context"};
        }
        if (context != nullptr) {
            *context = handle_of(stack.back());
        }
        stack.pop_back();
    });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
    return call("cuCtxGetCurrent", [&] {
        const std::vector<Context*>& stack = this_thread_state().contexts;
        give(context, handle_of(stack.empty() ? nullptr : stack.back()));
    });
}

CUresult cuCtxSynchronize() {
    return call_in_context("cuCtxSynchronize", [](Context& context) {
        context.drain();
        context.throw_if_poisoned();
    });
}
