#pragma once

#include "engine/plan/plan.hpp"

#include <vector>

namespace bitlathe {

/// If this tensor makes the logits, as `output.weight` or tied embeddings do: the mean square of each input
/// that it multiplies. Otherwise empty. An imatrix seldom records these, so they are worked out from the
/// final norm. They are finite and not negative. Throws Error.
[[nodiscard]] std::vector<float> logit_weights(const Plan& plan, const PlannedTensor& tensor);

} // namespace bitlathe
