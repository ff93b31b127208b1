#include "engine/run/schedule.hpp"

namespace bitlathe {

Schedule::Schedule(const Division& division)
    : division_(division),
      slots_(division.workers * Division::lead_per_worker),
      tallies_(division.jobs.size()) {}

void Schedule::skip_finished(Place& place) const {
    while (place.tensor < end_tensor_ &&
           place.weight == division_.jobs[place.tensor].tensor->shape.weights()) {
        place = {place.tensor + 1, 0};
    }
}

std::optional<Schedule::Assignment> Schedule::take() {
    std::unique_lock lock{mutex_};
    workers_wake_.wait(lock, [&] {
        return is_over_ ||
               (next_to_take_.tensor < end_tensor_ && pieces_taken_ - pieces_retired_ < slots_.size());
    });
    if (is_over_) {
        return std::nullopt;
    }
    Slot& taken = slot(pieces_taken_);
    taken.piece = division_.piece_at(next_to_take_.tensor, next_to_take_.weight);
    next_to_take_.weight = taken.piece.end();
    skip_finished(next_to_take_);
    return Assignment{pieces_taken_++, taken.piece, output_, alignment_, &taken.measured};
}

bool Schedule::wait_for_turn(const Assignment& assignment) {
    std::unique_lock lock{mutex_};
    workers_wake_.wait(lock, [&] { return is_over_ || pieces_retired_ == assignment.number; });
    return !is_over_;
}

void Schedule::complete(const Assignment& assignment) {
    const std::scoped_lock lock{mutex_};
    slot(assignment.number).is_complete = true;
    if (assignment.number != pieces_retired_) {
        return;
    }
    for (; slot(pieces_retired_).is_complete; ++pieces_retired_) {
        Slot& oldest = slot(pieces_retired_);
        oldest.is_complete = false;
        tallies_[oldest.piece.tensor].add(oldest.measured);
        weights_done_ += oldest.piece.weights();
        next_to_retire_.weight = oldest.piece.end();
        skip_finished(next_to_retire_);
    }
    if (next_to_retire_.tensor == end_tensor_) {
        leader_wake_.notify_one();
    } else {
        workers_wake_.notify_all();
    }
}

void Schedule::fail(std::uint64_t number, std::exception_ptr error) {
    {
        const std::scoped_lock lock{mutex_};
        if (!error_ || number < failed_piece_) {
            error_ = std::move(error);
            failed_piece_ = number;
        }
    }
    end();
}

void Schedule::start_file(const PlannedFile& file, const os::OutputFile& output) {
    const std::scoped_lock lock{mutex_};
    output_ = &output;
    alignment_ = file.alignment;
    end_tensor_ = file.first_tensor + file.tensor_count;
    skip_finished(next_to_take_);
    skip_finished(next_to_retire_);
    workers_wake_.notify_all();
}

bool Schedule::wait_for_file(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock{mutex_};
    return leader_wake_.wait_until(lock, deadline,
                                   [&] { return is_over_ || next_to_retire_.tensor == end_tensor_; });
}

void Schedule::end() {
    const std::scoped_lock lock{mutex_};
    is_over_ = true;
    workers_wake_.notify_all();
    leader_wake_.notify_one();
}

bool Schedule::is_over() {
    const std::scoped_lock lock{mutex_};
    return is_over_;
}

std::exception_ptr Schedule::error() {
    const std::scoped_lock lock{mutex_};
    return error_;
}

Schedule::Advance Schedule::update(std::span<TensorReport> reports) {
    const std::scoped_lock lock{mutex_};
    const Place& done = next_to_retire_;
    const bool is_partial_news = done.weight > (done.tensor == reported_.tensor ? reported_.weight : 0);
    const Advance advance{reported_.tensor, done.tensor + (is_partial_news ? 1 : 0), weights_done_};
    for (std::size_t index = advance.first_tensor; index < advance.end_tensor; ++index) {
        reports[index].weights_done = index == done.tensor ? done.weight : reports[index].weights;
        tallies_[index].fill(reports[index]);
    }
    reported_ = done;
    return advance;
}

} // namespace bitlathe
