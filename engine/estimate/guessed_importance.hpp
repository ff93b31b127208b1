#pragma once

#include "engine/plan/plan.hpp"

#include <vector>

namespace bitlathe {

/// What Effort::best encodes the output matrix, or tied embeddings, with when the imatrix has no entry for
/// it: a finite and positive value for each column, from logit_weights(). Empty for any other tensor or
/// effort, without an imatrix, and for a type that the effort does not change. Throws Error.
[[nodiscard]] std::vector<float> guessed_importance(const Plan& plan, const PlannedTensor& tensor, Type type);

[[nodiscard]] inline std::vector<float> guessed_importance(const Plan& plan, const PlannedTensor& tensor) {
    return guessed_importance(plan, tensor, tensor.type);
}

} // namespace bitlathe
