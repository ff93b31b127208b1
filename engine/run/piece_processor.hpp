#pragma once

#include "engine/backend/backend.hpp"
#include "engine/measure/tally.hpp"
#include "engine/run/division.hpp"
#include "engine/run/open_files.hpp"

#include <memory>
#include <span>
#include <vector>

namespace bitlathe {

/// One thread's share of a run: it reads, encodes and measures one piece at a time.
class PieceProcessor {
public:
    /// `sampler` encodes for the built-in reference, and is otherwise null.
    PieceProcessor(const Plan& plan, const Division& division, OpenFiles& files,
                   std::unique_ptr<Worker> worker, std::unique_ptr<Worker> sampler);

    /// Returns the bytes to write, which are valid until the next call. Fills `measured` if the run measures.
    /// Throws an Error that names the file, the tensor and the position.
    std::span<const std::byte> process(const Piece& piece, RowMeasurements& measured);

private:
    /// The importance of the matrix in hand.
    struct Importance {
        const TensorJob* job = nullptr;
        std::uint64_t matrix = 0;
        std::vector<float> values;
        double sum = 0;
        /// The same with 1 in blocks that are all zero; empty if there are none.
        std::vector<float> repaired;

        [[nodiscard]] std::span<const float> for_encoding() const {
            return repaired.empty() ? values : repaired;
        }
    };

    void read(OpenFiles::Held& held, const Model& model, const TensorInfo& stored,
              std::span<std::byte> bytes);
    void load_importance();
    void encode(std::span<ErrorSums> errors);
    /// Both take some encoding of the piece's rows from `first_row` on, and give its error for each.
    void measure(std::uint64_t first_row, Type type, std::span<const std::byte> blocks,
                 std::span<ErrorSums> errors);
    void compare(std::uint64_t first_row, Type type, std::span<const std::byte> blocks,
                 std::span<ErrorSums> errors, RowMeasurements& measured);
    void compare_with_file(std::span<std::byte>& staging, RowMeasurements& measured);
    void compare_with_samples(std::span<std::byte>& staging, RowMeasurements& measured);

    [[nodiscard]] const PlannedTensor& tensor() const { return *job_->tensor; }
    /// Describes these rows of the piece, with nothing yet to do.
    [[nodiscard]] Chunk chunk_of(std::uint64_t first_row, std::uint64_t rows) const;
    [[noreturn]] void fail(const Faults& faults) const;

    const Plan& plan_;
    const Division& division_;
    OpenFiles& files_;
    std::unique_ptr<Worker> worker_;
    std::unique_ptr<Worker> sampler_;
    OpenFiles::Held source_file_;
    OpenFiles::Held imatrix_file_;
    OpenFiles::Held reference_file_;
    Importance importance_;

    Piece piece_;
    const TensorJob* job_ = nullptr;
    std::span<std::byte> source_;
    /// The same as `source_` if the tensor is copied.
    std::span<std::byte> result_;
};

} // namespace bitlathe
