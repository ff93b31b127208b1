#pragma once

#include "app/studio/charts/size_axis.hpp"
#include "app/studio/models/fit/fit_session.hpp"

namespace bitlathe::studio {

/// The series of a fit's plot, in order.
struct FitSeries {
    enum : std::size_t { curve, stock, chosen_stock, plan, count };
};

/// The sizes that the chart and the slider span. They end near Q8_0's, beyond which nothing is left to gain.
[[nodiscard]] std::uint64_t largest_useful(const FitCurve& curve);

/// Size against estimated damage: the best that can be reached, the stock mixes, and the present plan.
[[nodiscard]] plot::Plot fit_plot(const FitSession& session, const Plan& plan);

} // namespace bitlathe::studio
