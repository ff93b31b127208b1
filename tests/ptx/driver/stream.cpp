#include "tests/ptx/driver/stream.hpp"

namespace bitlathe::ptx {

bool Stream::Mark::is_reached() const {
    const std::scoped_lock lock{stream->mutex_};
    return stream->finished_ >= position;
}

Stream::Mark Stream::end_of(const std::shared_ptr<Stream>& stream) {
    const std::scoped_lock lock{stream->mutex_};
    return {stream, stream->pushed_};
}

void Stream::push(std::function<void()> work) {
    const std::scoped_lock lock{mutex_};
    queue_.push_back(std::move(work));
    ++pushed_;
}

// Work may wait for other streams, but only for work queued before itself, so this cannot deadlock.
void Stream::run_until(uint64_t position) {
    std::unique_lock lock{mutex_};
    while (finished_ < position) {
        if (is_running_) {
            progress_.wait(lock);
            continue;
        }
        const std::function<void()> work = std::move(queue_.front());
        queue_.pop_front();
        is_running_ = true;
        lock.unlock();
        work();
        lock.lock();
        is_running_ = false;
        ++finished_;
        progress_.notify_all();
    }
}

} // namespace bitlathe::ptx
