#include "engine/estimate/estimate.hpp"

#include "engine/estimate/stored.hpp"
#include "engine/estimate/trial.hpp"
#include "engine/os/process.hpp"
#include "engine/plan/names.hpp"
#include "engine/run/run.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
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

    TensorEstimate estimate{.sampled_rows = trial.rows(), .output_energy = trial.output_energy()};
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
