#pragma once

#include "app/studio/models/runner.hpp"
#include "engine/compare/compare.hpp"

#include <string>
#include <unordered_map>

namespace bitlathe::studio {

/// The part of a runner's work that is done on the job's thread. It has its own copy of the workspace's plan
/// and settings, and reaches the runner only through updates.
class Runner::Task {
public:
    [[nodiscard]] static BackgroundJob::Work to_quantize(Runner& runner, RunOptions options);
    [[nodiscard]] static BackgroundJob::Work to_measure(Runner& runner, RunOptions options,
                                                        const std::string& path);

    Task(Runner& runner, RunOptions options);

private:
    using Update = BackgroundJob::Update;
    using Body = std::function<Update(Task&, const std::stop_token&)>;

    [[nodiscard]] static BackgroundJob::Work as_work(Runner& runner, RunOptions options, Body body);
    Update quantize(const std::stop_token& stop);
    Update measure(const std::string& path, const std::stop_token& stop);

    void post(std::function<void(Runner&)> change) const;
    void prepare(bool by_source_name);
    [[nodiscard]] Comparison pair_with(const std::shared_ptr<const Model>& file) const;
    [[nodiscard]] Observer observer() const;
    /// The report with a row for each tensor of the plan.
    [[nodiscard]] Report aligned(Report report) const;
    [[nodiscard]] Update completion(Report report, std::shared_ptr<const Model> file) const;

    Runner* runner_;
    Plan plan_;
    RunSettings settings_;
    std::optional<Gate> gate_;
    RunOptions options_;
    std::function<void(Update)> post_;
    /// The index in the plan of each name that the engine reports.
    std::unordered_map<std::string, std::size_t> rows_;
    std::unique_ptr<Backend> backend_;
};

} // namespace bitlathe::studio
