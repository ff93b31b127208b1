#pragma once

#include <QObject>
#include <QTimer>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace bitlathe::studio {

/// Does work off the UI thread. Only the newest request counts: an older one is asked to stop, and whatever
/// it reports is dropped. The destructor stops the work and waits for it, so declare a job after the members
/// that its work uses.
///
/// Updates cross threads in a queue under a std::mutex, which a timer empties. ThreadSanitizer cannot see the
/// locks inside Qt, so work should touch no Qt object, not even a QString that the UI thread also holds.
class BackgroundJob : public QObject {
    Q_OBJECT

public:
    /// Runs on the UI thread.
    using Update = std::function<void()>;

    struct Context {
        std::stop_token stop;
        /// Queues an update while the work goes on. Safe to call from any thread.
        std::function<void(Update)> post;
    };

    /// Runs on a thread of its own, and returns the update that applies its result.
    using Work = std::function<Update(const Context&)>;

    enum class Order {
        at_once,
        /// New work waits until superseded work has stopped, so that their memory does not add up.
        one_at_a_time,
    };

    BackgroundJob() : BackgroundJob(Order::at_once) {}
    explicit BackgroundJob(Order order);
    ~BackgroundJob() override;

    void start(Work work);
    /// The result still arrives.
    void request_stop();
    /// The result is dropped.
    void abandon();

    [[nodiscard]] bool is_busy() const { return waiting_ || threads_.contains(newest_); }

Q_SIGNALS:
    /// The work threw an exception.
    void failed(const QString& message);
    /// Follows the result or the failure.
    void finished();

private:
    struct Letter {
        std::uint64_t number = 0;
        Update update;
        bool is_last = false;
    };

    void launch_if_free();
    Update attempt(const Work& work, const Context& context);
    void send(Letter letter);
    void deliver();

    Order order_;
    std::uint64_t newest_ = 0;
    std::stop_source stop_;
    Work waiting_;
    QTimer timer_;

    std::mutex mutex_;
    std::vector<Letter> letters_;
    std::map<std::uint64_t, std::jthread> threads_;
};

} // namespace bitlathe::studio
