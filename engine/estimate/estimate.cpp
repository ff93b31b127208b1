#include "engine/estimate/estimate.hpp"

#include "engine/estimate/sample.hpp"
#include "engine/estimate/stored.hpp"
#include "engine/os/process.hpp"
#include "engine/plan/names.hpp"
#include "engine/run/run.hpp"
#include "kernels/cpu/kernels.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <numeric>
#include <thread>

namespace bitlathe {
namespace {

/// Calls `work` with each index below `count`, and rethrows the first failure.
void in_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::exception_ptr failure;
    std::once_flag failed;
    const auto drain = [&] {
        try {
            for (std::size_t index = next++; index < count; index = next++) {
                work(index);
            }
        } catch (...) {
            next = count;
            std::call_once(failed, [&] { failure = std::current_exception(); });
        }
    };
    {
        std::vector<std::jthread> helpers;
        while (helpers.size() + 1 < std::min(count, threads == 0 ? os::processors() : threads)) {
            helpers.emplace_back(drain);
        }
        drain();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

double share(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

/// Tries types on the sampled rows of one tensor.
class Trial {
public:
    Trial(const Plan& plan, const PlannedTensor& tensor, std::uint64_t sample_weights)
        : tensor_{tensor}, effort_{plan.recipe.effort}, sample_{sample_rows(plan, tensor, sample_weights)} {
        for (const SampledRows& rows : sample_) {
            source_ += errors(rows, std::vector<float>(rows.weights.size()));
            rows_ += rows.rows();
            weights_ += static_cast<double>(rows.weights.size());
            importance_ += static_cast<double>(rows.rows()) *
                           std::accumulate(rows.importance.begin(), rows.importance.end(), 0.0);
        }
    }

    [[nodiscard]] std::uint64_t rows() const { return rows_; }

    [[nodiscard]] std::optional<TypeEstimate> of(const TypeInfo& type) const {
        const bool is_copied = type.type == tensor_.source->type;
        const bool has_importance = tensor_.importance != nullptr;
        if (!is_copied && (!type.has_kernels || !type.fits(tensor_.shape.row_length()) ||
                           (type.importance == ImportanceUse::required && !has_importance))) {
            return std::nullopt;
        }
        const std::optional<ErrorSums> sums = is_copied ? ErrorSums{} : round_trip(type);
        if (!sums) {
            return std::nullopt;
        }
        const double relative_error = share(sums->squared_error, source_.squared_error);
        return TypeEstimate{
            .type = type.type,
            .bytes = type.bytes(tensor_.shape.weights()),
            .mse = sums->squared_error / weights_,
            .weighted_mse = has_importance ? std::optional{share(sums->weighted_squared_error, importance_)}
                                           : std::nullopt,
            .relative_error = relative_error,
            .weighted_relative_error = source_.weighted_squared_error > 0
                                           ? sums->weighted_squared_error / source_.weighted_squared_error
                                           : relative_error};
    }

private:
    [[nodiscard]] ErrorSums errors(const SampledRows& rows, std::span<const float> decoded) const {
        std::vector<ErrorSums> by_row(rows.rows());
        kernels_.sum_errors(rows.weights, decoded, rows.row_length, rows.importance, by_row);
        ErrorSums sums;
        for (const ErrorSums& row : by_row) {
            sums += row;
        }
        return sums;
    }

    /// As in a run, a block whose importance is all zero is encoded with uniform importance.
    [[nodiscard]] static std::vector<float> for_encoding(std::vector<float> importance,
                                                         const TypeInfo& type) {
        for (std::size_t start = 0; start < importance.size(); start += type.block_weights) {
            const auto block = std::span{importance}.subspan(start, type.block_weights);
            if (std::ranges::all_of(block, [](float value) { return value == 0; })) {
                std::ranges::fill(block, 1.0F);
            }
        }
        return importance;
    }

    [[nodiscard]] std::optional<ErrorSums> round_trip(const TypeInfo& type) const {
        ErrorSums sums;
        for (const SampledRows& rows : sample_) {
            std::vector<std::byte> blocks(type.bytes(rows.weights.size()));
            std::vector<float> decoded(rows.weights.size());
            if (kernels_
                    .encode(type.type, rows.weights, rows.row_length, for_encoding(rows.importance, type),
                            blocks, effort_)
                    .any()) {
                return std::nullopt;
            }
            kernels_.decode(type.type, blocks, decoded);
            sums += errors(rows, decoded);
        }
        return sums;
    }

    const PlannedTensor& tensor_;
    Effort effort_;
    std::vector<SampledRows> sample_;
    cpu::Kernels kernels_;
    /// The error of storing zeros, which is the energy of the source.
    ErrorSums source_;
    std::uint64_t rows_ = 0;
    double weights_ = 0;
    double importance_ = 0;
};

} // namespace

const TypeEstimate* TensorEstimate::find(Type type) const {
    const auto found = std::ranges::find(types, type, &TypeEstimate::type);
    return found == types.end() ? nullptr : &*found;
}

TensorEstimate estimate_tensor(const Plan& plan, std::size_t index, const EstimateOptions& options,
                               const std::stop_token& stop) {
    const PlannedTensor& tensor = plan.tensors.at(index);
    if (!why_not_eligible(*tensor.source).empty()) {
        return {};
    }
    const Trial trial{plan, tensor, options.sample_weights};
    std::vector<std::optional<TypeEstimate>> results(all_types.size());
    in_parallel(results.size(), options.threads, [&](std::size_t type) {
        if (stop.stop_requested()) {
            throw Cancelled{};
        }
        results[type] = trial.of(all_types.at(type));
    });

    TensorEstimate estimate{.sampled_rows = trial.rows()};
    for (const std::optional<TypeEstimate>& result : results) {
        if (result) {
            estimate.types.push_back(*result);
        }
    }
    return estimate;
}

ModelEstimate estimate_model(const Plan& plan, const EstimateOptions& options, const StepObserver& observer,
                             const std::stop_token& stop) {
    const bool has_cache = !options.cache_directory.empty();
    if (auto stored = has_cache ? load_estimate(plan, options) : std::nullopt) {
        return std::move(*stored);
    }

    ModelEstimate estimate{.tensors = std::vector<TensorEstimate>(plan.tensors.size())};
    std::mutex observing;
    std::size_t done = 0;
    in_parallel(plan.tensors.size(), options.threads, [&](std::size_t index) {
        estimate.tensors[index] =
            estimate_tensor(plan, index, {.sample_weights = options.sample_weights, .threads = 1}, stop);
        if (observer) {
            const std::scoped_lock lock{observing};
            observer(++done, plan.tensors.size());
        }
    });
    if (has_cache) {
        store_estimate(plan, options, estimate);
    }
    return estimate;
}

} // namespace bitlathe
