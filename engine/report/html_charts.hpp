#pragma once

#include "engine/report/summary.hpp"

#include <span>
#include <string>

namespace bitlathe::writers {

/// A `figure` with inline SVG for each chart that the report has data for. The mark of `cases[i]` links to
/// `#ti`.
[[nodiscard]] std::string html_charts(const Report& report, std::span<const TensorCase> cases);

} // namespace bitlathe::writers
