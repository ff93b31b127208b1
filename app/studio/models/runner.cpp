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
    case Stage::paused:
        return "Paused";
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
    if (last_.is_complete) {
        earlier_ = std::move(last_);
    }
    last_ = {.plan = workspace_.plan(), .label = shown(info(workspace_.recipe().mix).name)};
    last_.report.tensors.resize(last_.plan.tensors.size());
    status_ = {.output_name = file_name(last_.plan.destination.path)};
    job_.start([this, plan = last_.plan, device = device_.toStdString()](const BackgroundJob::Context& context) {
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
    if (!ran_on_current_inputs() || tensor >= last_.report.tensors.size()) {
        return nullptr;
    }
    const TensorReport& figures = last_.report.tensors[tensor];
    return figures.weights_done > 0 && figures.type == workspace_.plan().tensors[tensor].type ? &figures
                                                                                              : nullptr;
}

const Report* Runner::report() const {
    const bool is_true = ran_on_current_inputs() && last_.plan.recipe == workspace_.recipe();
    return last_.is_complete && is_true ? &last_.report : nullptr;
}

const Results* Runner::results() const {
    return describes_model(last_) ? &last_ : nullptr;
}

std::shared_ptr<const Model> Runner::file_holding(std::size_t tensor) const {
    return measured(tensor) != nullptr ? last_.file : nullptr;
}

const Results* Runner::overlay() const {
    const Results& results = last_.is_complete && report() == nullptr ? last_ : earlier_;
    return describes_model(results) ? &results : nullptr;
}

const TensorReport* Runner::previous(std::size_t tensor) const {
    const Results* results = overlay();
    return results != nullptr ? &results->report.tensors.at(tensor) : nullptr;
}

bool Runner::describes_model(const Results& results) const {
    return workspace_.has_model() && results.plan.inputs.model == workspace_.inputs().model;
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
        const Report report = run(plan, *backend, {.measure = true}, observe, context.stop);
        return [this, report, file = Model::open(report.outputs.front())] {
            last_.file = file;
            last_.is_complete = true;
            status_.device = shown(report.device);
            last_.report = report;
            enter(RunStatus::Stage::done);
        };
    } catch (const Cancelled&) {
        return [this] { enter(RunStatus::Stage::cancelled); };
    }
}

BackgroundJob::Update Runner::snapshot(const Progress& progress, const Backend& backend) {
    return [this, progress, device = shown(backend.name()),
            changed = std::vector(progress.tensors.begin(), progress.tensors.end())] {
        std::ranges::copy(changed, std::span(last_.report.tensors).subspan(progress.first_tensor).begin());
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
    const Inputs& then = last_.plan.inputs;
    const Inputs& now = workspace_.inputs();
    return then.model == now.model && then.imatrix == now.imatrix &&
           then.reference.kind == now.reference.kind && then.reference.model == now.reference.model;
}

} // namespace bitlathe::studio
