#include "app/studio/charts/run_series.hpp"

#include "engine/plan/names.hpp"

namespace bitlathe::studio {
namespace {

constexpr int least_agreement_percent = 90;

template <class Visit>
void for_each_measured(const Runner& runner, std::span<const std::size_t> tensors, Visit visit) {
    for (std::size_t column = 0; column < tensors.size(); ++column) {
        if (const TensorReport* figures = runner.measured(tensors[column])) {
            visit(static_cast<int>(column), *figures);
        }
    }
}

} // namespace

ChartColumns chart_columns(const Plan& plan, std::span<const std::size_t> tensors) {
    ChartColumns columns{.count = static_cast<int>(tensors.size())};
    for (int column = 0; column < columns.count; ++column) {
        const std::optional<std::int64_t> layer = layer_of(plan.tensors[tensors[column]].name);
        if (layer && (columns.ticks.empty() || columns.ticks.back().layer < *layer)) {
            columns.ticks.push_back({column, *layer});
        }
    }
    return columns;
}

ChartStyle error_style() {
    return {Scale::logarithmic,
            {{"Reference", Mark::ring}, {"Bitlathe", Mark::dot}, {"Lossless", Mark::diamond}}};
}

std::vector<Series> error_series(const Runner& runner, std::span<const std::size_t> tensors) {
    Series reference;
    Series ours;
    Series lossless;
    for_each_measured(runner, tensors, [&](int column, const TensorReport& figures) {
        if (figures.reference_mse) {
            reference.push_back({column, *figures.reference_mse});
        }
        if (figures.mse) {
            (*figures.mse == 0 ? lossless : ours).push_back({column, *figures.mse});
        }
    });
    return {reference, ours, lossless};
}

ChartStyle agreement_style() {
    return {
        Scale::percent,
        {{"Identical blocks", Mark::bar}, {QString("Under %1%").arg(least_agreement_percent), Mark::alert}},
        least_agreement_percent};
}

std::vector<Series> agreement_series(const Runner& runner, std::span<const std::size_t> tensors) {
    Series compared;
    Series poor;
    for_each_measured(runner, tensors, [&](int column, const TensorReport& figures) {
        if (figures.block_agreement) {
            compared.push_back({column, 100 * *figures.block_agreement});
            if (compared.back().value < least_agreement_percent) {
                poor.push_back(compared.back());
            }
        }
    });
    return {compared, poor};
}

} // namespace bitlathe::studio
