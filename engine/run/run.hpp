#pragma once

#include "engine/backend/backend.hpp"
#include "engine/error.hpp"
#include "engine/measure/report.hpp"
#include "engine/plan/plan.hpp"

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>

namespace bitlathe {

struct RunOptions {
    /// 0 for one per processor that this process may use.
    std::size_t threads = 0;
    /// The budget for buffers, in bytes. However small it is, one worker gets room for one row.
    std::uint64_t memory = std::uint64_t{512} << 20;
    /// Whether to measure each tensor's error. A reference among the plan's inputs turns this on.
    bool measure = false;
};

struct Progress {
    std::uint64_t weights_done = 0;
    std::uint64_t weights_total = 0;
    double seconds = 0;

    /// The tensors whose figures have changed since the last call, starting with Plan::tensors[first_tensor].
    /// The last of them may be incomplete, and then comes again. Valid during the call only.
    std::size_t first_tensor = 0;
    std::span<const TensorReport> tensors;
};

/// Called on the thread that called run(), about 20 times a second and once more when the last tensor is
/// done. The workers do not wait for it.
using Observer = std::function<void(const Progress&)>;

/// Thrown by run() when it was asked to stop.
class Cancelled : public Error {
public:
    Cancelled() : Error("cancelled") {}
};

/// Carries out the plan, and returns once the output is on disk under its name. The bytes and the report's
/// figures depend on neither the backend nor the threads nor the budget.
///
/// Throws Cancelled, or Error (also for a plan with errors). Any earlier output is then untouched.
Report run(const Plan& plan, Backend& backend, const RunOptions& options = {}, const Observer& observer = {},
           const std::stop_token& stop = {});

} // namespace bitlathe
