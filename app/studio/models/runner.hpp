#pragma once

#include "app/studio/models/background_job.hpp"
#include "app/studio/models/workspace.hpp"
#include "engine/run/run.hpp"

#include <QObject>

#include <optional>
#include <vector>

namespace bitlathe::studio {

struct RunStatus {
    enum class Stage { idle, running, cancelling, done, cancelled, failed };

    Stage stage = Stage::idle;
    /// What is doing the work or did it, such as `cpu:avx512`. Empty until the device has opened.
    QString device;
    QString output_name;
    std::uint64_t weights_done = 0;
    std::uint64_t weights_total = 0;
    double seconds = 0;

    [[nodiscard]] double share_done() const;
    /// Such as `61% · 412M weights/s · 0:14 left`.
    [[nodiscard]] QString text() const;
};

/// Runs the workspace's plan in the background, and keeps the measurements as they arrive.
class Runner : public QObject {
    Q_OBJECT

public:
    explicit Runner(const Workspace& workspace);

    /// Takes what open_backend() takes.
    void set_device(const QString& device);
    [[nodiscard]] const QString& device() const { return device_; }

    [[nodiscard]] bool can_start() const;
    /// Does nothing unless it can start. An existing output is replaced.
    void start();
    void cancel();

    [[nodiscard]] bool is_running() const { return job_.is_busy(); }
    [[nodiscard]] const RunStatus& status() const { return status_; }

    /// The figures so far for a tensor of the workspace's plan. Null if there are none, or if an edit has
    /// made them untrue.
    [[nodiscard]] const TensorReport* measured(std::size_t tensor) const;
    /// The report of the last run, if that ran to its end and the plan is still the same.
    [[nodiscard]] const Report* report() const;

Q_SIGNALS:
    void device_changed();
    /// The run started, is being cancelled or ended.
    void stage_changed();
    /// The status and the measurements have moved on.
    void progressed();
    /// Something to know that does not stop the run, such as why the GPU was not used.
    void noticed(const QString& message);
    void failed(const QString& message);

private:
    BackgroundJob::Update work(const Plan& plan, const std::string& device,
                               const BackgroundJob::Context& context);
    BackgroundJob::Update snapshot(const Progress& progress, const Backend& backend);
    void enter(RunStatus::Stage stage);
    [[nodiscard]] bool ran_on_current_inputs() const;

    const Workspace& workspace_;
    QString device_ = "auto";

    RunStatus status_;
    Plan plan_;
    std::vector<TensorReport> tensors_;
    std::optional<Report> report_;

    BackgroundJob job_;
};

} // namespace bitlathe::studio
