#include "app/studio/models/background_job.hpp"

#include <exception>
#include <utility>

namespace bitlathe::studio {

void BackgroundJob::start(Work work) {
    abandon();
    const std::uint64_t number = newest_;
    const auto post = [this, number](Update update) {
        const auto apply = [this, number, update = std::move(update)] {
            if (number == newest_) {
                update();
            }
        };
        QMetaObject::invokeMethod(this, apply, Qt::QueuedConnection);
    };
    threads_[number] = std::jthread([this, number, post, work = std::move(work)](std::stop_token stop) {
        const Update result = attempt(work, {std::move(stop), post});
        QMetaObject::invokeMethod(
            this, [this, number, result] { finish(number, result); }, Qt::QueuedConnection);
    });
}

void BackgroundJob::request_stop() {
    if (is_busy()) {
        threads_[newest_].request_stop();
    }
}

void BackgroundJob::abandon() {
    request_stop();
    ++newest_;
}

BackgroundJob::Update BackgroundJob::attempt(const Work& work, const Context& context) {
    try {
        return work(context);
    } catch (const std::exception& error) {
        return [this, message = QString::fromUtf8(error.what())] { Q_EMIT failed(message); };
    }
}

void BackgroundJob::finish(std::uint64_t number, const Update& result) {
    threads_.erase(number);
    if (number == newest_) {
        result();
        Q_EMIT finished();
    }
}

} // namespace bitlathe::studio
