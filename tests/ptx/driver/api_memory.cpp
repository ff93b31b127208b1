#include "tests/ptx/driver/driver.hpp"

#include <cstring>

// The API's calls that allocate, copy and fill memory. Each returns as early as "API synchronization
// behavior" in the driver's manual allows.
using namespace bitlathe::ptx;

namespace {

uint64_t free_bytes(const Context& context) {
    uint64_t bytes = driver().settings.memory;
    for (const auto& allocation : driver().allocations.on_device(context.device())) {
        bytes -= allocation->size();
    }
    return bytes;
}

std::shared_ptr<Allocation> allocation_holding(const Context& context, CUdeviceptr address, size_t bytes) {
    std::shared_ptr<Allocation> found = driver().allocations.at_or_before(address, context.device());
    if (found == nullptr || !found->contains(address, bytes)) {
        throw Misuse{CUDA_ERROR_INVALID_VALUE,
                     fmt::format("out-of-bounds: no allocation on device {} holds {} bytes at {:#x}",
                                 context.device(), bytes, address)};
    }
    return found;
}

/// Null for pageable memory.
std::shared_ptr<PinnedMemory> pinned_holding(const Context& context, const void* host, size_t bytes) {
    require(host != nullptr, "the host pointer is null");
    std::shared_ptr<PinnedMemory> found = driver().pinned.at_or_before(key_of(host), std::nullopt);
    const uint64_t offset = found == nullptr ? 0 : key_of(host) - key_of(found->bytes.data());
    if (found == nullptr || offset >= found->bytes.size()) {
        return nullptr;
    }
    require(bytes <= found->bytes.size() - offset, "out-of-bounds: the copy runs past the pinned allocation");
    return found->only_for.value_or(context.device()) == context.device() ? found : nullptr;
}

void finish(const Context& context, const std::shared_ptr<Stream>& stream) {
    Stream::end_of(stream).wait();
    context.throw_if_poisoned();
}

enum class Timing { Synchronous, Asynchronous };

void upload(Context& context, CUdeviceptr to, const void* from, size_t bytes, CUstream handle,
            Timing timing) {
    const std::shared_ptr<Stream> stream = driver().stream_of(context, handle);
    if (bytes == 0) {
        return;
    }
    const auto allocation = allocation_holding(context, to, bytes);
    if (const auto pinned = pinned_holding(context, from, bytes)) {
        context.enqueue(stream, [allocation, to, from, bytes, pinned] {
            std::memcpy(allocation->data_to_write(to, bytes), from, bytes);
        });
        if (timing == Timing::Synchronous) {
            finish(context, stream);
        }
        return;
    }
    // Pageable memory is staged before the call returns, but even the synchronous copy may arrive later.
    if (timing == Timing::Synchronous) {
        context.enqueue(stream, [] {});
        finish(context, stream);
    }
    const auto* source = static_cast<const std::byte*>(from);
    context.enqueue(stream, [allocation, to, staged = std::vector(source, source + bytes)] {
        std::memcpy(allocation->data_to_write(to, staged.size()), staged.data(), staged.size());
    });
}

bool should_corrupt(size_t bytes) {
    const std::optional<uint64_t> first = driver().settings.first_corrupt_copy;
    return first && bytes > 1024 && ++driver().large_downloads >= *first;
}

void download(Context& context, void* to, CUdeviceptr from, size_t bytes, CUstream handle, Timing timing) {
    const std::shared_ptr<Stream> stream = driver().stream_of(context, handle);
    if (bytes == 0) {
        return;
    }
    const auto allocation = allocation_holding(context, from, bytes);
    const auto pinned = pinned_holding(context, to, bytes);
    context.enqueue(stream, [allocation, to, from, bytes, pinned, corrupts = should_corrupt(bytes)] {
        if (!allocation->is_written(from, bytes)) {
            driver().journal.fault(
                fmt::format("uninitialised bytes in a copy to the host of {} bytes at offset {} "
                            "in an allocation of {} bytes",
                            bytes, from - allocation->address(), allocation->size()));
        }
        std::memcpy(to, allocation->data(from), bytes);
        for (size_t i = 0; corrupts && i < bytes; i += 16) {
            static_cast<std::byte*>(to)[i] ^= std::byte{1};
        }
    });
    if (timing == Timing::Synchronous || pinned == nullptr) {
        finish(context, stream);
    }
}

template <class Element>
void fill_device(Context& context, CUdeviceptr to, Element value, size_t count, CUstream handle) {
    const std::shared_ptr<Stream> stream = driver().stream_of(context, handle);
    require(to % sizeof value == 0, "the address is misaligned");
    require(count <= SIZE_MAX / sizeof value, "out-of-bounds: the count overflows");
    if (count == 0) {
        return;
    }
    context.enqueue(stream, [=, allocation = allocation_holding(context, to, count * sizeof value)] {
        std::byte* bytes = allocation->data_to_write(to, count * sizeof value);
        for (size_t i = 0; i < count; ++i) {
            std::memcpy(bytes + i * sizeof value, &value, sizeof value);
        }
    });
}

} // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) {
    return call_in_context("cuMemGetInfo", [&](Context& context) {
        give(free, free_bytes(context));
        give(total, driver().settings.memory);
    });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    return call_in_context("cuMemAlloc", [&](Context& context) {
        require(bytes > 0, "the size is 0");
        static std::mutex mutex; // Two threads must not both take the last free bytes.
        const std::scoped_lock lock{mutex};
        if (bytes > free_bytes(context)) {
            throw Refusal{CUDA_ERROR_OUT_OF_MEMORY};
        }
        const auto allocation = std::make_shared<Allocation>(bytes);
        give(address, allocation->address());
        driver().allocations.add(*address, context.device(), allocation, fmt::format(" of {} bytes", bytes));
    });
}

CUresult cuMemFree(CUdeviceptr address) {
    driver().allocations.excuse(address);
    return call_in_context("cuMemFree", [&](Context& context) {
        context.drain();
        context.throw_if_poisoned();
        if (address != 0) {
            driver().allocations.remove(address, context.device());
        }
    });
}

CUresult cuMemHostAlloc(void** host, size_t bytes, unsigned flags) {
    return call_in_context("cuMemHostAlloc", [&](Context& context) {
        require(bytes > 0, "the size is 0");
        require((flags & ~unsigned{CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_WRITECOMBINED}) == 0,
                "mapped host memory is not implemented");
        const auto pinned =
            std::make_shared<PinnedMemory>(bytes, context.device(), (flags & CU_MEMHOSTALLOC_PORTABLE) != 0);
        give(host, pinned->bytes.data());
        driver().pinned.add(key_of(*host), context.device(), pinned, fmt::format(" of {} bytes", bytes));
    });
}

CUresult cuMemFreeHost(void* host) {
    driver().pinned.excuse(key_of(host));
    return call_in_context("cuMemFreeHost", [&](Context& context) {
        context.drain();
        context.throw_if_poisoned();
        if (host != nullptr) {
            driver().pinned.remove(key_of(host), std::nullopt);
        }
    });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
    return call_in_context("cuMemcpyHtoD", [&](Context& context) {
        upload(context, to, from, bytes, nullptr, Timing::Synchronous);
    });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return call_in_context("cuMemcpyHtoDAsync", [&](Context& context) {
        upload(context, to, from, bytes, stream, Timing::Asynchronous);
    });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
    return call_in_context("cuMemcpyDtoH", [&](Context& context) {
        download(context, to, from, bytes, nullptr, Timing::Synchronous);
    });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return call_in_context("cuMemcpyDtoHAsync", [&](Context& context) {
        download(context, to, from, bytes, stream, Timing::Asynchronous);
    });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return call_in_context("cuMemsetD8Async",
                           [&](Context& context) { fill_device(context, to, value, count, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return call_in_context("cuMemsetD32Async",
                           [&](Context& context) { fill_device(context, to, value, count, stream); });
}
