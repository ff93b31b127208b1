#pragma once

#include "engine/backend/backend.hpp"
#include "engine/plan/plan.hpp"
#include "engine/run/cutting.hpp"
#include "engine/run/run.hpp"

#include <cstdint>
#include <vector>

namespace bitlathe {

/// What is to be done with one tensor.
struct TensorJob {
    const PlannedTensor* tensor = nullptr;
    /// Null if neither the encoder nor a measurement needs it.
    const ImatrixEntry* importance = nullptr;
    /// In the reference file, if there is one and it has this tensor.
    const TensorInfo* counterpart = nullptr;
    /// The built-in reference encodes the rows whose number is a multiple of this; 0 for none.
    std::uint64_t sample_stride = 0;

    std::uint64_t rows_per_piece = 1;
    /// The row length, except that a huge row without importance is cut into parts of this length.
    std::uint64_t columns_per_piece = 0;
};

/// How a plan's work is cut up to fit the memory budget.
struct Division {
    /// Workers may run this many pieces each ahead of the oldest unfinished one, whose turn in the sums it
    /// is.
    static constexpr std::size_t lead_per_worker = 8;
    /// A piece's source, result and reference each start at a multiple of this in the staging memory.
    static constexpr std::size_t staging_alignment = 64;

    bool measure = false;
    std::size_t workers = 1;
    std::size_t staging_bytes = 0;
    /// One for each of Plan::tensors.
    std::vector<TensorJob> jobs;

    /// The piece of this tensor that starts at this weight.
    [[nodiscard]] Piece piece_at(std::size_t tensor, std::uint64_t first_weight) const;
};

/// `sampler` is the built-in reference's backend, or null.
[[nodiscard]] Division divide(const Plan& plan, const Backend& backend, const Backend* sampler,
                              const RunOptions& options);

} // namespace bitlathe
