#pragma once

#include "tests/ptx/driver/journal.hpp"
#include "tests/ptx/driver/stream.hpp"

#include <vector>

namespace bitlathe::ptx {

/// A device's primary context: its reference count, its sticky error and the order of its streams' work.
class Context {
public:
    Context(int device, Journal& journal);

    int device() const { return device_; }

    void retain();
    /// Calls `tear_down` when the last reference goes.
    void release(const std::function<void()>& tear_down);
    /// A release failed through no fault of the program's.
    void excuse_reference();
    bool is_active() const;
    int leaked_references() const;

    /// Makes every later call fail. Queued work is dropped. The first such error stays.
    void poison(CUresult code);
    void throw_if_poisoned() const;

    const std::shared_ptr<Stream>& default_stream() const { return default_stream_; }
    std::shared_ptr<Stream> new_stream(bool is_blocking);

    /// A Fault that the work throws is reported, and poisons the context.
    void enqueue(const std::shared_ptr<Stream>& stream, std::function<void()> work);
    /// Runs all the work that is queued so far, that of destroyed streams too.
    void drain();

private:
    void run(const std::function<void()>& work);

    const int device_;
    Journal& journal_;
    const std::shared_ptr<Stream> default_stream_ = std::make_shared<Stream>(true);
    std::atomic<CUresult> sticky_error_ = CUDA_SUCCESS;

    mutable std::mutex references_mutex_;
    int references_ = 0;
    int excused_references_ = 0;

    std::mutex streams_mutex_;
    std::vector<std::shared_ptr<Stream>> streams_{default_stream_};
};

} // namespace bitlathe::ptx
