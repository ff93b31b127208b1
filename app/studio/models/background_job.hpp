#pragma once

#include <QObject>

#include <cstdint>
#include <functional>
#include <map>
#include <stop_token>
#include <thread>

namespace bitlathe::studio {

/// Does work off the UI thread. Only the newest request counts: an older one is asked to stop, and whatever
/// it reports is dropped. The destructor stops the work and waits for it.
class BackgroundJob : public QObject {
    Q_OBJECT

public:
    /// Runs on the UI thread.
    using Update = std::function<void()>;

    struct Context {
        std::stop_token stop;
        /// Queues an update while the work goes on.
        std::function<void(Update)> post;
    };

    /// Runs on a thread of its own, and returns the update that applies its result.
    using Work = std::function<Update(const Context&)>;

    void start(Work work);
    /// The result still arrives.
    void request_stop();
    /// The result is dropped.
    void abandon();

    [[nodiscard]] bool is_busy() const { return threads_.contains(newest_); }

Q_SIGNALS:
    /// The work threw an exception.
    void failed(const QString& message);
    /// Follows the result or the failure.
    void finished();

private:
    Update attempt(const Work& work, const Context& context);
    void finish(std::uint64_t number, const Update& result);

    std::uint64_t newest_ = 0;
    std::map<std::uint64_t, std::jthread> threads_;
};

} // namespace bitlathe::studio
