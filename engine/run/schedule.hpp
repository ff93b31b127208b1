#pragma once

#include "engine/measure/tally.hpp"
#include "engine/os/output_file.hpp"
#include "engine/run/division.hpp"

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

namespace bitlathe {

/// Hands pieces to the workers in output order, and retires them in the same order however they finish. That
/// makes the sums, and which of several errors is reported, the same in every run.
class Schedule {
public:
    struct Assignment {
        /// Counts from 0 over the whole run.
        std::uint64_t number = 0;
        Piece piece;
        const os::OutputFile* output = nullptr;
        std::uint64_t alignment = 0;
        /// The worker's to fill until it calls complete().
        RowMeasurements* measured = nullptr;
    };

    explicit Schedule(const Division& division);

    // For the workers.

    /// Waits for a piece. Nothing means that the run is over.
    [[nodiscard]] std::optional<Assignment> take();
    /// Waits until every earlier piece is complete. False means that the run is over.
    [[nodiscard]] bool wait_for_turn(const Assignment& assignment);
    void complete(const Assignment& assignment);
    /// Ends the run. Of several errors, that of the earliest piece is kept.
    void fail(std::uint64_t number, std::exception_ptr error);

    // For the thread that leads the run.

    /// Releases the tensors of the next file. Those of the last must be complete.
    void start_file(const PlannedFile& file, const os::OutputFile& output);
    /// False if the time ran out before the file was complete or the run was over.
    [[nodiscard]] bool wait_for_file(std::chrono::steady_clock::time_point deadline);
    void end();
    [[nodiscard]] bool is_over();
    /// The error that ended the run, if any. It is final once the workers have stopped.
    [[nodiscard]] std::exception_ptr error();

    struct Advance {
        std::size_t first_tensor = 0;
        std::size_t end_tensor = 0;
        std::uint64_t weights_done = 0;
    };
    /// Brings the reports up to date, and says which have changed since the last call.
    Advance update(std::span<TensorReport> reports);

private:
    struct Slot {
        Piece piece;
        RowMeasurements measured;
        bool is_complete = false;
    };
    struct Place {
        std::size_t tensor = 0;
        std::uint64_t weight = 0;
    };

    /// Moves on from the end of a tensor, and past empty ones.
    void skip_finished(Place& place) const;
    Slot& slot(std::uint64_t number) { return slots_[number % slots_.size()]; }

    const Division& division_;
    std::mutex mutex_;
    std::condition_variable workers_wake_;
    std::condition_variable leader_wake_;

    const os::OutputFile* output_ = nullptr;
    std::uint64_t alignment_ = 0;
    std::size_t end_tensor_ = 0;

    /// A ring of the pieces that are taken but not retired.
    std::vector<Slot> slots_;
    std::uint64_t pieces_taken_ = 0;
    std::uint64_t pieces_retired_ = 0;
    Place next_to_take_;
    Place next_to_retire_;

    std::vector<Tally> tallies_;
    std::uint64_t weights_done_ = 0;
    Place reported_;

    bool is_over_ = false;
    std::exception_ptr error_;
    std::uint64_t failed_piece_ = UINT64_MAX;
};

} // namespace bitlathe
