#pragma once

#include "app/studio/charts/chart_data.hpp"
#include "app/studio/models/runner.hpp"

#include <span>
#include <vector>

// What the two charts show of a run. Each list of series follows the order of its style.
namespace bitlathe::studio {

/// `tensors` are indices into the plan, one for each column.
[[nodiscard]] ChartColumns chart_columns(const Plan& plan, std::span<const std::size_t> tensors);

[[nodiscard]] ChartStyle error_style();
[[nodiscard]] std::vector<Series> error_series(const Runner& runner, std::span<const std::size_t> tensors);

[[nodiscard]] ChartStyle agreement_style();
[[nodiscard]] std::vector<Series> agreement_series(const Runner& runner,
                                                   std::span<const std::size_t> tensors);

} // namespace bitlathe::studio
