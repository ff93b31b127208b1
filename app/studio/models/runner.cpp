#include "app/studio/models/runner.hpp"

#include "app/studio/models/text.hpp"

#include <algorithm>

namespace bitlathe::studio {

double RunStatus::share_done() const {
    return weights_total == 0 ? 0 : static_cast<double>(weights_done) / static_cast<double>(weights_total);
}

QString RunStatus::text() const {
    const double rate = seconds > 0 ? static_cast<double>(weights_done) / seconds : 0;
    const QString speed = count_text(rate) + " weights/s";
    switch (stage) {
    case Stage::idle:
        return {};
    case Stage::cancelling:
        return "Cancelling…";
    case Stage::cancelled:
        return "Cancelled. Nothing was written.";
    case Stage::failed:
        return "The run failed. Nothing was written.";
    case Stage::done:
        return QString("Wrote %1 in %2 s · %3").arg(output_name, QString::number(seconds, 'f', 1), speed);
    case Stage::running:
        break;
    }
    if (rate == 0) {
        return "Starting…";
    }
    if (weights_done == weights_total) {
        return "Saving to disk…";
    }
    const QString left = clock_text(static_cast<double>(weights_total - weights_done) / rate);
    return QString("%1% · %2 · %3 left")
        .arg(QString::number(static_cast<int>(100 * share_done())), speed, left);
}

Runner::Runner(const Workspace& workspace) : workspace_(workspace) {
    connect(&job_, &BackgroundJob::failed, this, [this](const QString& message) {
        Q_EMIT failed(message);
        enter(RunStatus::Stage::failed);
    });
}

void Runner::set_device(const QString& device) {
    device_ = device;
    Q_EMIT device_changed();
}

bool Runner::can_start() const {
    return workspace_.has_model() && !workspace_.is_loading() && workspace_.plan().can_run() && !is_running();
}

void Runner::start() {
    if (!can_start()) {
        return;
    }
    plan_ = workspace_.plan();
    tensors_.assign(plan_.tensors.size(), {});
    report_.reset();
    status_ = {.output_name = file_name(plan_.destination.path)};
    job_.start([this, plan = plan_, device = device_.toStdString()](const BackgroundJob::Context& context) {
        return work(plan, device, context);
    });
    enter(RunStatus::Stage::running);
}

void Runner::cancel() {
    if (is_running()) {
        job_.request_stop();
        enter(RunStatus::Stage::cancelling);
    }
}

const TensorReport* Runner::measured(std::size_t tensor) const {
    if (!ran_on_current_inputs() || tensor >= tensors_.size()) {
        return nullptr;
    }
    const TensorReport& figures = tensors_[tensor];
    return figures.weights_done > 0 && figures.type == workspace_.plan().tensors[tensor].type ? &figures
                                                                                              : nullptr;
}

const Report* Runner::report() const {
    return report_ && ran_on_current_inputs() && plan_.recipe == workspace_.recipe() ? &*report_ : nullptr;
}

// Runs on the job's thread, so it reaches the members only through updates.
BackgroundJob::Update Runner::work(const Plan& plan, const std::string& device,
                                   const BackgroundJob::Context& context) {
    const auto notify = [&](const std::string& line) {
        context.post([this, line] { Q_EMIT noticed(shown(line)); });
    };
    const std::unique_ptr<Backend> backend = open_backend(device, notify);
    const auto observe = [&](const Progress& progress) { context.post(snapshot(progress, *backend)); };
    try {
        return [this, report = run(plan, *backend, {.measure = true}, observe, context.stop)] {
            tensors_ = report.tensors;
            status_.device = shown(report.device);
            report_ = report;
            enter(RunStatus::Stage::done);
        };
    } catch (const Cancelled&) {
        return [this] { enter(RunStatus::Stage::cancelled); };
    }
}

BackgroundJob::Update Runner::snapshot(const Progress& progress, const Backend& backend) {
    return [this, progress, device = shown(backend.name()),
            changed = std::vector(progress.tensors.begin(), progress.tensors.end())] {
        std::ranges::copy(changed, std::span(tensors_).subspan(progress.first_tensor).begin());
        status_.device = device;
        status_.weights_done = progress.weights_done;
        status_.weights_total = progress.weights_total;
        status_.seconds = progress.seconds;
        Q_EMIT progressed();
    };
}

void Runner::enter(RunStatus::Stage stage) {
    status_.stage = stage;
    Q_EMIT progressed();
    Q_EMIT stage_changed();
}

bool Runner::ran_on_current_inputs() const {
    const Inputs& then = plan_.inputs;
    const Inputs& now = workspace_.inputs();
    return then.model == now.model && then.imatrix == now.imatrix &&
           then.reference.kind == now.reference.kind && then.reference.model == now.reference.model;
}

} // namespace bitlathe::studio
