#pragma once

#include "app/studio/models/background_job.hpp"
#include "app/studio/models/workspace.hpp"
#include "engine/run/run.hpp"

#include <QObject>

#include <optional>
#include <vector>

namespace bitlathe::studio {

struct RunStatus {
    enum class Stage { idle, running, paused, cancelling, done, cancelled, failed };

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

/// The measurements of one run, or of a file that was opened beside its source.
struct Results {
    /// What ran, or the plan at the time that the file was opened.
    Plan plan;
    /// Its tensors follow those of `plan`, and fill in as the work goes on.
    Report report;
    /// The output or the opened file. Null until it is complete, and for a pipe.
    std::shared_ptr<const Model> file;
    bool is_opened_file = false;
    bool is_complete = false;
    /// For a legend, such as `Q4_K_M, 3 pins` or the opened file's name.
    QString label;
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
    /// made them untrue. While an opened file is shown they are that file's, whatever the plan's type.
    [[nodiscard]] const TensorReport* measured(std::size_t tensor) const;
    /// The report of the last run, if that ran to its end and the plan is still the same.
    [[nodiscard]] const Report* report() const;

    /// The live or the last results, which measured() reads. Null if there are none for this model.
    [[nodiscard]] const Results* results() const;
    /// The finished file that holds what measured() describes: the output, or the opened file. Null whenever
    /// measured() is, and during a run. Find the tensor in it by its name in the plan, or else the source's.
    [[nodiscard]] std::shared_ptr<const Model> file_holding(std::size_t tensor) const;

    /// The finished results to compare the present with: the last if an edit has changed the plan since, and
    /// otherwise those before them. May be null.
    [[nodiscard]] const Results* overlay() const;
    /// A tensor's figures in overlay(), whatever its type was then. May be null.
    [[nodiscard]] const TensorReport* previous(std::size_t tensor) const;

Q_SIGNALS:
    void device_changed();
    /// The run started, is being cancelled or ended.
    void stage_changed();
    /// The status and the measurements have moved on. It also follows every change of stage. What is true
    /// of the plan changes with Workspace::plan_changed as well.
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
    [[nodiscard]] bool describes_model(const Results& results) const;

    const Workspace& workspace_;
    QString device_ = "auto";

    RunStatus status_;
    Results last_;
    Results earlier_;

    BackgroundJob job_;
};

} // namespace bitlathe::studio
