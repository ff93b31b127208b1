#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace bitlathe::ptx {

/// Holds work back until some thread waits for it, and then runs it on that thread. A program that uses a
/// result without waiting therefore always gets stale bytes, where hardware would often let it get away.
class Stream {
public:
    /// A place in a stream: all the work that was queued up to some moment.
    struct Mark {
        std::shared_ptr<Stream> stream;
        uint64_t position = 0;

        void wait() const { stream->run_until(position); }
        bool is_reached() const;
    };

    /// A blocking stream and the default stream wait for each other's earlier work.
    explicit Stream(bool is_blocking) : is_blocking_{is_blocking} {}

    static Mark end_of(const std::shared_ptr<Stream>& stream);

    bool is_blocking() const { return is_blocking_; }

    /// The work must not throw.
    void push(std::function<void()> work);

private:
    void run_until(uint64_t position);

    const bool is_blocking_;
    std::mutex mutex_;
    std::condition_variable progress_;
    std::deque<std::function<void()>> queue_;
    uint64_t pushed_ = 0;
    uint64_t finished_ = 0;
    bool is_running_ = false;
};

struct Event {
    bool is_timed = true;
    std::mutex mutex;
    Stream::Mark mark; ///< Without a stream until the event is recorded.
    std::atomic<std::chrono::steady_clock::time_point> time;
};

} // namespace bitlathe::ptx
