#pragma once

#include "tests/ptx/driver/context.hpp"
#include "tests/ptx/driver/module.hpp"
#include "tests/ptx/driver/registry.hpp"

#include <bit>
#include <deque>
#include <span>

namespace bitlathe::ptx {

struct PinnedMemory {
    PinnedMemory(size_t size, int owner, bool is_portable);
    PinnedMemory(const PinnedMemory&) = delete;
    PinnedMemory& operator=(const PinnedMemory&) = delete;
    ~PinnedMemory();

    std::span<std::byte> bytes;
    std::optional<int> only_for; ///< The device in whose context it counts as pinned, unless it is portable.
};

/// All that the process has made through the API.
struct Driver {
    explicit Driver(Settings chosen);

    /// Handles are numbers that are never used twice, so that a stale one is always caught.
    uint64_t new_handle() { return ++last_handle; }

    Context& context_of(CUdevice device);
    /// A null handle is the context's default stream.
    std::shared_ptr<Stream> stream_of(const Context& context, CUstream stream) const;

    /// Frees what is left in a device's context, and reports it as leaked.
    void tear_down(int device);
    /// Reports every leak, and appends to the log file.
    void shut_down();

    const Settings settings;
    Journal journal;
    std::deque<Context> contexts;
    std::atomic<bool> is_initialised = false;
    std::atomic<uint64_t> last_handle = 0x1000;
    std::atomic<uint64_t> large_downloads = 0;

    Registry<Allocation> allocations{"device allocation", CUDA_ERROR_INVALID_VALUE};
    Registry<PinnedMemory> pinned{"pinned allocation", CUDA_ERROR_INVALID_VALUE};
    Registry<Module> modules{"module", CUDA_ERROR_INVALID_HANDLE};
    Registry<const Entry> functions{"function", CUDA_ERROR_INVALID_HANDLE};
    Registry<Stream> streams{"stream", CUDA_ERROR_INVALID_HANDLE};
    Registry<Event> events{"event", CUDA_ERROR_INVALID_HANDLE};
};

/// Made on first use, from the environment.
Driver& driver();

/// For the stand-in's own tests: starts afresh, as a new process would. No other thread may be in a call.
void restart_driver(Settings settings);

template <class Target>
uint64_t key_of(const Target* handle) {
    return std::bit_cast<uint64_t>(handle);
}

/// The calling thread's stack of contexts.
struct ThreadState {
    std::vector<Context*> contexts;
    /// Binding a context was made to fail, so that the lack of one is not the program's fault.
    bool binding_failed = false;
};

ThreadState& this_thread_state();

// Each API function runs its body in one of these. They count the call, fail it if it is the chosen one,
// check what it needs, and turn exceptions into codes. The name must be a literal.
CUresult call_before_init(std::string_view name, const std::function<void()>& body);
CUresult call(std::string_view name, const std::function<void()>& body);
CUresult call_in_context(std::string_view name, const std::function<void(Context&)>& body);

} // namespace bitlathe::ptx
