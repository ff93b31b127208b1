#include "app/studio/models/background_job.hpp"

#include "engine/os/priority.hpp"

#include <QPointer>

#include <exception>
#include <string>
#include <utility>

namespace bitlathe::studio {

BackgroundJob::BackgroundJob(Order order) : order_(order) {
    constexpr int half_a_frame_ms = 8;
    timer_.setInterval(half_a_frame_ms);
    connect(&timer_, &QTimer::timeout, this, &BackgroundJob::deliver);
}

BackgroundJob::~BackgroundJob() {
    abandon();
}

void BackgroundJob::start(Work work) {
    abandon();
    stop_ = {};
    waiting_ = std::move(work);
    launch_if_free();
}

void BackgroundJob::request_stop() {
    stop_.request_stop();
}

void BackgroundJob::abandon() {
    request_stop();
    waiting_ = nullptr;
    ++newest_;
}

void BackgroundJob::launch_if_free() {
    if (!waiting_ || (order_ == Order::one_at_a_time && !threads_.empty())) {
        return;
    }
    Context context{stop_.get_token(),
                    [this, number = newest_](Update update) { send({number, std::move(update)}); }};
    threads_[newest_] = std::jthread(
        [this, number = newest_, context = std::move(context), work = std::exchange(waiting_, {})]() mutable {
            os::lower_thread_priority(); // A run fills every core, and the window must still get one.
            Update result = attempt(work, context);
            work = nullptr; // What it holds is freed here, and not while the UI thread waits to join.
            send({number, std::move(result), true});
        });
    timer_.start();
}

BackgroundJob::Update BackgroundJob::attempt(const Work& work, const Context& context) {
    try {
        return work(context);
    } catch (const std::exception& error) {
        return
            [this, message = std::string(error.what())] { Q_EMIT failed(QString::fromStdString(message)); };
    }
}

void BackgroundJob::send(Letter letter) {
    const std::scoped_lock lock(mutex_);
    letters_.push_back(std::move(letter));
}

void BackgroundJob::deliver() {
    std::vector<Letter> letters;
    {
        const std::scoped_lock lock(mutex_);
        letters.swap(letters_);
    }
    const QPointer<BackgroundJob> alive(this); // An update may destroy this job's owner.
    for (const Letter& letter : letters) {
        if (letter.is_last) {
            threads_.erase(letter.number);
        }
        if (letter.number != newest_) {
            continue;
        }
        if (letter.update) {
            letter.update();
        }
        if (alive && letter.is_last) {
            Q_EMIT finished();
        }
        if (!alive) {
            return;
        }
    }
    launch_if_free();
    if (threads_.empty()) {
        timer_.stop();
    }
}

} // namespace bitlathe::studio
