#pragma once

#include "engine/plan/plan.hpp"

#include <cstdint>
#include <vector>

namespace bitlathe {

/// Sampled rows that share their importance.
struct SampledRows {
    std::size_t row_length = 0;
    std::vector<float> weights;
    /// Empty, or one value per column.
    std::vector<float> importance;
    /// Where `importance` starts in the tensor's imatrix entry.
    std::uint64_t importance_start = 0;

    [[nodiscard]] std::size_t rows() const { return weights.size() / row_length; }
};

/// Rows from all over an eligible tensor, always the same ones, grouped by expert. Throws Error, also for a
/// weight that is not finite.
[[nodiscard]] std::vector<SampledRows> sample_rows(const Plan& plan, const PlannedTensor& tensor,
                                                   std::uint64_t sample_weights);

} // namespace bitlathe
