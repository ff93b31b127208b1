#include "tests/ptx/driver/driver.hpp"

#include <cstdio>
#include <cstdlib>

namespace bitlathe::ptx {
namespace {

constexpr std::align_val_t page_alignment{4096};

// Never destroyed, so that the program's static destructors can still call the API.
std::atomic<Driver*> instance = nullptr;

Settings settings_or_abort() {
    try {
        return settings_from_environment();
    } catch (const std::invalid_argument& error) {
        // An error code would look like a missing GPU, and a test of the fallback would pass by accident.
        fmt::print(stderr, "stand-in: {}\n", error.what());
        std::abort();
    }
}

/// Runs after the program's static destructors.
[[gnu::destructor]] void shut_down_at_exit() {
    if (Driver* const live = instance) {
        live->shut_down();
    }
}

void append_to_file(const std::string& path, const std::string& text) {
    std::FILE* file = std::fopen(path.c_str(), "a");
    // One unbuffered write, so that the lines of processes that share the file do not mix.
    const bool is_written = file != nullptr && std::setvbuf(file, nullptr, _IONBF, 0) == 0 &&
                            std::fwrite(text.data(), 1, text.size(), file) == text.size();
    if ((file != nullptr && std::fclose(file) != 0) || !is_written) {
        fmt::print(stderr, "stand-in: cannot append to {}\n", path);
    }
}

void fail_on_purpose(CUresult code) {
    const ErrorInfo* error = describe(code);
    const std::vector<Context*>& contexts = this_thread_state().contexts;
    if (error != nullptr && error->is_sticky && !contexts.empty()) {
        contexts.back()->poison(code);
    }
    throw Refusal{code};
}

} // namespace

PinnedMemory::PinnedMemory(size_t size, int owner, bool is_portable)
    : bytes{static_cast<std::byte*>(operator new(size, page_alignment, std::nothrow)), size},
      only_for{is_portable ? std::nullopt : std::optional{owner}} {
    if (bytes.data() == nullptr) {
        throw std::bad_alloc{};
    }
}

PinnedMemory::~PinnedMemory() {
    operator delete(bytes.data(), page_alignment);
}

Driver::Driver(Settings chosen) : settings{std::move(chosen)}, journal{settings} {
    for (int device = 0; device < settings.devices; ++device) {
        contexts.emplace_back(device, journal);
    }
}

Context& Driver::context_of(CUdevice device) {
    if (device < 0 || device >= settings.devices) {
        throw Refusal{CUDA_ERROR_INVALID_DEVICE};
    }
    return contexts[static_cast<size_t>(device)];
}

std::shared_ptr<Stream> Driver::stream_of(const Context& context, CUstream stream) const {
    return stream == nullptr ? context.default_stream() : streams.get(key_of(stream), context.device());
}

void Driver::tear_down(int device) {
    std::vector<std::string> leaks;
    functions.clear(device, leaks);
    leaks.clear(); // They belong to their modules.
    allocations.clear(device, leaks);
    pinned.clear(device, leaks);
    modules.clear(device, leaks);
    streams.clear(device, leaks);
    events.clear(device, leaks);
    for (const std::string& leak : leaks) {
        journal.leak(leak);
    }
}

void Driver::shut_down() {
    for (const Context& context : contexts) {
        tear_down(context.device());
        if (context.leaked_references() > 0) {
            journal.leak(fmt::format("primary context on device {}", context.device()));
        }
    }
    if (!settings.log.empty()) {
        append_to_file(settings.log, journal.text());
    }
}

Driver& driver() {
    static std::once_flag once;
    std::call_once(once, [] {
        if (instance == nullptr) {
            instance = new Driver{settings_or_abort()};
        }
    });
    return *instance;
}

void restart_driver(Settings settings) {
    this_thread_state() = {};
    delete instance.exchange(new Driver{std::move(settings)});
}

ThreadState& this_thread_state() {
    // A thread's own objects are destroyed before the static ones, whose destructors may still call the API.
    // So the state outlives its thread, and the list keeps it from looking like a leak.
    static std::mutex mutex;
    static auto* const states = new std::deque<ThreadState>;
    thread_local ThreadState* const state = [] {
        const std::scoped_lock lock{mutex};
        return &states->emplace_back();
    }();
    return *state;
}

CUresult call_before_init(std::string_view name, const std::function<void()>& body) {
    try {
        if (const std::optional<CUresult> injected = driver().journal.count_call(name)) {
            fail_on_purpose(*injected);
        }
        body();
        return CUDA_SUCCESS;
    } catch (const Refusal& refusal) {
        return refusal.code;
    } catch (const Misuse& misuse) {
        if (misuse.code != CUDA_ERROR_INVALID_CONTEXT || !this_thread_state().binding_failed) {
            driver().journal.fault(fmt::format("{}: {}", name, misuse.what()));
        }
        return misuse.code;
    } catch (const std::bad_alloc&) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
}

CUresult call(std::string_view name, const std::function<void()>& body) {
    return call_before_init(name, [&] {
        if (!driver().is_initialised) {
            throw Misuse{CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded"};
        }
        body();
    });
}

CUresult call_in_context(std::string_view name, const std::function<void(Context&)>& body) {
    return call(name, [&] {
        const std::vector<Context*>& contexts = this_thread_state().contexts;
        if (contexts.empty()) {
            throw Misuse{CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context"};
        }
        if (!contexts.back()->is_active()) {
            throw Misuse{CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been released"};
        }
        contexts.back()->throw_if_poisoned();
        body(*contexts.back());
    });
}

} // namespace bitlathe::ptx
