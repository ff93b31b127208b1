#pragma once

#include "engine/estimate/estimate.hpp"

// Estimates in the cache directory.
namespace bitlathe {

/// Nothing if there is none for these inputs and options, or if its file is damaged.
[[nodiscard]] std::optional<ModelEstimate> load_estimate(const Plan& plan, const EstimateOptions& options);

/// Does nothing if the directory cannot be written.
void store_estimate(const Plan& plan, const EstimateOptions& options, const ModelEstimate& estimate);

} // namespace bitlathe
