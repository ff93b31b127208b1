#include "engine/backend/cuda/context.hpp"

#include <fmt/format.h>

namespace bitlathe::cuda {

int gpu_count() {
    int count = 0;
    check(driver().cuDeviceGetCount(&count), "cuda", "count the GPUs");
    check(count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE, "cuda", "choose one");
    return count;
}

GpuInfo describe_gpu(int ordinal) {
    GpuInfo gpu{.name = fmt::format("cuda:{}", ordinal)};
    if (const int count = gpu_count(); ordinal >= count) {
        throw DeviceError{fmt::format("{}: there is no such GPU; the driver found {}", gpu.name, count)};
    }
    const Driver& api = driver();
    const auto ask = [&](CUresult result) { check(result, gpu.name, "describe the GPU"); };
    ask(api.cuDeviceGet(&gpu.handle, ordinal));
    std::array<char, 256> model{};
    ask(api.cuDeviceGetName(model.data(), model.size() - 1, gpu.handle));
    gpu.model = model.data();
    ask(api.cuDeviceGetAttribute(&gpu.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu.handle));
    ask(api.cuDeviceGetAttribute(&gpu.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu.handle));
    ask(api.cuDeviceTotalMem(&gpu.memory, gpu.handle));
    if (std::pair{gpu.major, gpu.minor} < std::pair{7, 5}) {
        throw DeviceError{fmt::format("{}: {} has compute capability {}.{}, and the kernels need 7.5",
                                      gpu.name, gpu.model, gpu.major, gpu.minor)};
    }
    return gpu;
}

Context::Context(GpuInfo gpu) : gpu_{std::move(gpu)} {
    check(driver().cuDevicePrimaryCtxRetain(&context_, gpu_.handle), "open the GPU");
}

Context::~Context() { // NOLINT(bugprone-exception-escape): the driver has started by now
    // Releasing a context leaves it current.
    driver().cuCtxSetCurrent(nullptr);
    driver().cuDevicePrimaryCtxRelease(gpu_.handle);
}

void Context::make_current() const {
    check(driver().cuCtxSetCurrent(context_), "select the GPU");
}

void Context::try_to_make_current() const noexcept { // NOLINT(bugprone-exception-escape)
    driver().cuCtxSetCurrent(context_);
}

DeviceMemory allocate(const Context& context, std::size_t bytes) {
    CUdeviceptr address = 0;
    context.check(driver().cuMemAlloc(&address, bytes), fmt::format("allocate {} bytes", bytes));
    return {context, address};
}

Stream::Stream(const Context& context)
    : context_{context},
      started_{make_event(CU_EVENT_DEFAULT)},
      stopped_{make_event(CU_EVENT_DEFAULT)},
      finished_{make_event(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)} {
    CUstream stream = nullptr;
    context_.check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    stream_ = {context_, stream};
}

void Stream::upload(CUdeviceptr to, std::span<const std::byte> from) {
    if (!from.empty()) {
        context_.check(driver().cuMemcpyHtoDAsync(to, from.data(), from.size(), stream_.get()),
                       "copy to the GPU");
    }
}

void Stream::download(std::span<std::byte> to, CUdeviceptr from) {
    if (!to.empty()) {
        context_.check(driver().cuMemcpyDtoHAsync(to.data(), from, to.size(), stream_.get()),
                       "copy from the GPU");
    }
}

void Stream::fill(CUdeviceptr to, std::uint8_t value, std::size_t bytes) {
    context_.check(driver().cuMemsetD8Async(to, value, bytes, stream_.get()), "clear memory");
}

void Stream::launch(const Kernel& kernel, const void* job, std::uint64_t count, unsigned per_thread_block) {
    // At most 16M weights a launch, which the slowest kernel on a small GPU finishes well inside the two
    // seconds that a desktop's watchdog allows.
    constexpr std::uint64_t most_thread_blocks = 4096;
    for (std::uint64_t first = 0; first < count; first += most_thread_blocks * per_thread_block) {
        const auto thread_blocks = static_cast<unsigned>(
            std::min(most_thread_blocks, (count - first + per_thread_block - 1) / per_thread_block));
        // The driver copies the arguments before it returns.
        std::array<void*, 2> arguments{const_cast<void*>(job), &first};
        context_.check(driver().cuLaunchKernel(kernel.function, thread_blocks, 1, 1, kernel.threads, 1, 1, 0,
                                               stream_.get(), arguments.data(), nullptr),
                       "launch a kernel");
    }
}

void Stream::start_timing() {
    record(started_);
}

void Stream::stop_timing() {
    record(stopped_);
}

double Stream::timed_seconds() const {
    float milliseconds = 0;
    context_.check(driver().cuEventElapsedTime(&milliseconds, started_.get(), stopped_.get()),
                   "time a kernel");
    return milliseconds / 1e3;
}

void Stream::wait() {
    // Waiting on the stream itself would spin, and take a core from the threads that read and write.
    record(finished_);
    context_.check(driver().cuEventSynchronize(finished_.get()), "finish the queued work");
}

void Stream::drain() noexcept { // NOLINT(bugprone-exception-escape)
    driver().cuStreamSynchronize(stream_.get());
}

Event Stream::make_event(unsigned flags) const {
    CUevent event = nullptr;
    context_.check(driver().cuEventCreate(&event, flags), "create an event");
    return {context_, event};
}

void Stream::record(const Event& event) {
    context_.check(driver().cuEventRecord(event.get(), stream_.get()), "record an event");
}

} // namespace bitlathe::cuda
