#include "tests/ptx/driver/driver.hpp"
#include "tests/ptx/driver/image.hpp"
#include "tests/ptx/driver/limits.hpp"

#include <algorithm>
#include <cstring>

// The API's calls that load modules and launch kernels.
using namespace bitlathe::ptx;

namespace {

void load_module(const Context& context, CUmodule* handle, const void* image) {
    const auto module = std::make_shared<Module>();
    module->entries = load_entries(ptx_in(image), driver().settings.driver_version);
    give(handle, std::bit_cast<CUmodule>(driver().new_handle()));
    for (const auto& entry : module->entries) {
        module->handles.push_back(driver().new_handle());
        driver().functions.add(module->handles.back(), context.device(), entry);
        driver().journal.note_kernel(entry->key);
    }
    driver().modules.add(key_of(*handle), context.device(), module,
                         module->entries.empty() ? "" : " with " + module->entries.front()->kernel.name);
}

size_t function_attribute(const Kernel& kernel, CUfunction_attribute attribute) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return kernel.max_threads;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return total_bytes(kernel.shared_variables);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return max_shared_bytes - total_bytes(kernel.shared_variables);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return total_bytes(kernel.local_variables);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: // PTX has no fixed number; this many fit a block of any size.
        return 64;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return compute_capability;
    default:
        throw Misuse{CUDA_ERROR_INVALID_VALUE,
                     fmt::format("attribute {} is not implemented", static_cast<int>(attribute))};
    }
}

void check_limits(const Kernel& kernel, const Launch& launch) {
    const auto check = [&](std::string_view what, uint64_t value, uint64_t least, uint64_t most) {
        if (value < least || value > most) {
            throw Misuse{CUDA_ERROR_INVALID_VALUE,
                         fmt::format("kernel {}: the {} is {}, and must be from {} to {}", kernel.name, what,
                                     value, least, most)};
        }
    };
    for (size_t axis = 0; axis < 3; ++axis) {
        check("grid size", launch.grid[axis], 1, max_grid_size[axis]);
        check("block size", launch.block[axis], 1, max_block_size[axis]);
        if (!kernel.required_threads.empty()) {
            check("block size", launch.block[axis], kernel.required_threads[axis],
                  kernel.required_threads[axis]);
        }
    }
    check("number of threads", volume(launch.block), 1, std::min(kernel.max_threads, max_threads_per_block));
    check("shared memory size", total_bytes(kernel.shared_variables) + launch.dynamic_shared_bytes, 0,
          max_shared_bytes);
}

std::vector<std::byte> copy_parameters(const Kernel& kernel, void** values) {
    std::vector<std::byte> bytes(end_of(kernel.parameters));
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
        require(values != nullptr && values[i] != nullptr, "a parameter is missing");
        std::memcpy(&bytes[kernel.parameters[i].offset], values[i], kernel.parameters[i].bytes);
    }
    return bytes;
}

void run(const Entry& entry, const Launch& launch, int device) {
    std::vector<std::shared_ptr<Allocation>> reachable = driver().allocations.on_device(device);
    reachable.insert(reachable.end(), entry.variables.begin(), entry.variables.end());
    const uint64_t instructions = run_kernel(entry.kernel, launch, GlobalMemory{std::move(reachable)});
    driver().journal.count_launch(entry.key, device, instructions);
}

} // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    return call_in_context("cuModuleLoadData",
                           [&](Context& context) { load_module(context, module, image); });
}

// The options tune a compiler that is not here. A log buffer is left as it was: findings go to standard
// error.
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
    return call_in_context("cuModuleLoadDataEx",
                           [&](Context& context) { load_module(context, module, image); });
}

CUresult cuModuleUnload(CUmodule module) {
    driver().modules.excuse(key_of(module));
    return call_in_context("cuModuleUnload", [&](Context& context) {
        context.drain();
        context.throw_if_poisoned();
        const std::shared_ptr<Module> unloaded = driver().modules.get(key_of(module), context.device());
        for (const uint64_t function : unloaded->handles) {
            driver().functions.remove(function, context.device());
        }
        driver().modules.remove(key_of(module), context.device());
    });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    return call_in_context("cuModuleGetFunction", [&](Context& context) {
        const std::shared_ptr<Module> loaded = driver().modules.get(key_of(module), context.device());
        require(name != nullptr, "the name is null");
        for (size_t i = 0; i < loaded->entries.size(); ++i) {
            if (loaded->entries[i]->kernel.name == name) {
                give(function, std::bit_cast<CUfunction>(loaded->handles[i]));
                return;
            }
        }
        throw Refusal{CUDA_ERROR_NOT_FOUND};
    });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
    return call_in_context("cuFuncGetAttribute", [&](Context& context) {
        give(value, function_attribute(driver().functions.get(key_of(function), context.device())->kernel,
                                       attribute));
    });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
    return call_in_context("cuLaunchKernel", [&](Context& context) {
        const std::shared_ptr<const Entry> entry = driver().functions.get(key_of(function), context.device());
        require(extra == nullptr, "parameters in 'extra' are not implemented");
        const Launch launch{{grid_x, grid_y, grid_z},
                            {block_x, block_y, block_z},
                            shared_bytes,
                            copy_parameters(entry->kernel, parameters)};
        check_limits(entry->kernel, launch);
        context.enqueue(driver().stream_of(context, stream),
                        [entry, launch, device = context.device()] { run(*entry, launch, device); });
    });
}
