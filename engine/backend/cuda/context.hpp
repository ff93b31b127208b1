#pragma once

#include "engine/backend/cuda/driver.hpp"

#include <exception>
#include <utility>

namespace bitlathe::cuda {

struct GpuInfo {
    CUdevice handle = 0;
    /// Such as `cuda:0`.
    std::string name;
    std::string model;
    int major = 0;
    int minor = 0;
    std::size_t memory = 0;

    [[nodiscard]] bool is_stand_in() const { return model.find("stand-in") != std::string::npos; }
};

[[nodiscard]] int gpu_count();

/// Throws DeviceError if there is no such GPU, or it is too old for the kernels.
[[nodiscard]] GpuInfo describe_gpu(int ordinal);

/// A share in a GPU's primary context. The driver's calls act on the context that is current on their thread.
class Context {
public:
    explicit Context(GpuInfo gpu);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    [[nodiscard]] const GpuInfo& gpu() const { return gpu_; }

    void make_current() const;
    /// For destructors, which have nobody to tell: they run when the results are in or an error is on its
    /// way.
    void try_to_make_current() const noexcept;

    void check(CUresult result, std::string_view action) const { cuda::check(result, gpu_.name, action); }

private:
    GpuInfo gpu_;
    CUcontext context_ = nullptr;
};

/// The one owner of something made in a context, which must outlive it.
template <class Handle, CUresult (*Driver::*release)(Handle)>
class Owned {
public:
    Owned() = default;
    Owned(const Context& context, Handle handle) : context_{&context}, handle_{handle} {}
    Owned(Owned&& other) noexcept
        : context_{std::exchange(other.context_, nullptr)}, handle_{other.handle_} {}
    Owned& operator=(Owned&& other) noexcept {
        std::swap(context_, other.context_);
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Owned() { // NOLINT(bugprone-exception-escape): the driver has started by now
        // Whatever cannot be released here goes with the context.
        if (context_ != nullptr) {
            context_->try_to_make_current();
            (driver().*release)(handle_);
        }
    }

    [[nodiscard]] Handle get() const { return handle_; }

private:
    const Context* context_ = nullptr;
    Handle handle_{};
};

using DeviceMemory = Owned<CUdeviceptr, &Driver::cuMemFree>;
using PinnedMemory = Owned<void*, &Driver::cuMemFreeHost>;
using Module = Owned<CUmodule, &Driver::cuModuleUnload>;
using Event = Owned<CUevent, &Driver::cuEventDestroy>;

/// Device memory is never touched from the host. Kernels take its addresses as pointers.
template <class T>
[[nodiscard]] T* as_pointer(CUdeviceptr address) {
    return reinterpret_cast<T*>(address); // NOLINT(performance-no-int-to-ptr)
}

/// Throws OutOfMemory. The context must be current, as for everything below.
[[nodiscard]] DeviceMemory allocate(const Context& context, std::size_t bytes);

struct Kernel {
    CUfunction function = nullptr;
    /// Its launch bounds.
    unsigned threads = 0;
};

/// An ordered queue of work. Nothing in it is complete, and its host memory stays in use, until wait().
class Stream {
public:
    explicit Stream(const Context& context);

    void upload(CUdeviceptr to, std::span<const std::byte> from);
    void download(std::span<std::byte> to, CUdeviceptr from);
    void fill(CUdeviceptr to, std::uint8_t value, std::size_t bytes);

    /// Runs `kernel(job, first)` on `count` items, `per_thread_block` to each thread block.
    void launch(const Kernel& kernel, const void* job, std::uint64_t count, unsigned per_thread_block);

    void start_timing();
    void stop_timing();
    /// The device's time between those two, after wait().
    [[nodiscard]] double timed_seconds() const;

    /// Sleeps until the queue is empty, and throws for anything in it that failed.
    void wait();
    /// After an error, makes sure that nothing still queued will write to host memory.
    void drain() noexcept;

private:
    [[nodiscard]] Event make_event(unsigned flags) const;
    void record(const Event& event);

    const Context& context_;
    Event started_;
    Event stopped_;
    Event finished_;
    Owned<CUstream, &Driver::cuStreamDestroy> stream_;
};

/// Drains a stream if its scope ends with an exception, which may take the queued work's memory with it.
class DrainOnError {
public:
    explicit DrainOnError(Stream& stream) : stream_{stream} {}
    DrainOnError(const DrainOnError&) = delete;
    DrainOnError& operator=(const DrainOnError&) = delete;
    ~DrainOnError() {
        if (std::uncaught_exceptions() > earlier_exceptions_) {
            stream_.drain();
        }
    }

private:
    Stream& stream_;
    int earlier_exceptions_ = std::uncaught_exceptions();
};

} // namespace bitlathe::cuda
