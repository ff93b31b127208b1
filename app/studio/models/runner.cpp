#include "app/studio/models/runner.hpp"

#include "app/studio/models/text.hpp"
#include "engine/compare/compare.hpp"
#include "engine/compare/gate.hpp"
#include "engine/os/paths.hpp"
#include "engine/text.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

namespace bitlathe::studio {
namespace {

using Stage = RunStatus::Stage;
using Update = BackgroundJob::Update;

QString label_for(const Recipe& recipe) {
    std::string label{title_of(recipe)};
    label += recipe.effort == Effort::best ? ", best" : "";
    label += recipe.pins.empty() ? "" : ", " + counted(recipe.pins.size(), "pin");
    return shown(label);
}

QString failure_summary(const Report& report) {
    std::set<std::string_view> tensors;
    for (const Failure& failure : report.failures) {
        tensors.insert(failure.tensor);
    }
    const Failure& first = report.failures.front();
    return QString("%1 failed %2. %3: %4")
        .arg(shown(counted(tensors.size(), "tensor")), report.gate ? "the gate" : "the checks",
             shown(first.tensor), shown(first.message));
}

} // namespace

/// The part of the work that is done on the job's thread. It reaches the runner only through updates.
class Runner::Task {
public:
    Task(Runner& runner, Plan plan, RunOptions options)
        : runner_(&runner),
          plan_(std::move(plan)),
          settings_(runner.workspace_.settings()),
          gate_(runner.workspace_.project().gate()),
          options_(std::move(options)) {}

    Update quantize(const BackgroundJob::Context& context) {
        prepare(context, false);
        Report report = run(plan_, *backend_, options_, observer(), context.stop);
        judge(report, plan_, gate_);
        if (!settings_.report.empty()) {
            try {
                save_report(report, settings_.report);
            } catch (const Error& error) { // The output is there all the same.
                post([message = std::string(error.what())](Runner& runner) {
                    Q_EMIT runner.failed(shown(message));
                });
            }
        }
        const std::string& first = plan_.files.front().path;
        const bool is_whole_file =
            plan_.files_to_write().size() == plan_.files.size() && !os::probe_output(first).is_stream;
        return completion(std::move(report), is_whole_file ? Model::open(first) : nullptr);
    }

    Update measure(const std::string& path, const BackgroundJob::Context& context) {
        const std::shared_ptr<const Model> file = Model::open(path);
        const Comparison comparison = pair_with(file, context);
        if (comparison.pairs.empty()) {
            throw Error(printable(path) + ": it has no tensor of " + printable(plan_.inputs.model->path()));
        }
        prepare(context, true);
        plan_.inputs.reference = comparison.inputs.reference;
        post([results = Results{.plan = plan_, .report = aligned(comparison.report), .is_opened_file = true},
              path](Runner& runner) mutable {
            results.label = file_name(path);
            runner.opened_path_ = QString::fromStdString(path);
            runner.begin(std::move(results));
            runner.enter(runner.status_.stage);
        });
        return completion(
            compare(comparison, *backend_, gate_.value_or(Gate{}), options_, observer(), context.stop), file);
    }

    /// Being cancelled is not a failure.
    template <class Body>
    BackgroundJob::Work as_work(const Body& body) && {
        return
            [task = std::make_shared<Task>(std::move(*this)), body](const BackgroundJob::Context& context) {
                try {
                    return body(*task, context);
                } catch (const Cancelled&) {
                    return Update([runner = task->runner_] { runner->enter(Stage::cancelled); });
                }
            };
    }

private:
    template <class Change>
    void post(Change change) const {
        post_([runner = runner_, change = std::move(change)]() mutable { change(*runner); });
    }

    void prepare(const BackgroundJob::Context& context, bool by_source_name) {
        post_ = context.post;
        for (std::size_t index = 0; index < plan_.tensors.size(); ++index) {
            const PlannedTensor& tensor = plan_.tensors[index];
            rows_.emplace(by_source_name ? tensor.source->name : tensor.name, index);
        }
        options_.notify = [this](const std::string& line) {
            // The status bar has just named the output.
            const std::string output = printable(plan_.files.front().path) + ": ";
            post([note = line.starts_with(output) ? line.substr(output.size()) : line](Runner& runner) {
                runner.status_.note = shown(note);
            });
        };
        backend_ = open_backend(
            settings_.device,
            [this](const std::string& line) {
                post([line](Runner& runner) { Q_EMIT runner.noticed(shown(line)); });
            },
            Notices::problems);
    }

    /// A sampled reference cannot encode some types without an imatrix, but their error can still be shown.
    Comparison pair_with(const std::shared_ptr<const Model>& file,
                         const BackgroundJob::Context& context) const {
        try {
            return pair_up(plan_.inputs, file);
        } catch (const Error& error) {
            Comparison alone = pair_up({plan_.inputs.model, plan_.inputs.imatrix}, file);
            context.post([runner = runner_, cause = std::string(error.what())] {
                Q_EMIT runner->noticed("Measured without the reference. " + shown(cause));
            });
            return alone;
        }
    }

    [[nodiscard]] Observer observer() const {
        return [this](const Progress& progress) {
            std::vector<std::pair<std::size_t, TensorReport>> changed;
            for (const TensorReport& tensor : progress.tensors) {
                if (const auto row = rows_.find(tensor.name); row != rows_.end()) {
                    changed.emplace_back(row->second, tensor);
                }
            }
            post([progress, changed = std::move(changed), device = backend_->name()](Runner& runner) {
                for (const auto& [row, tensor] : changed) {
                    runner.last_.report.tensors[row] = tensor;
                }
                RunStatus& status = runner.status_;
                status.device = shown(device);
                status.weights_done = progress.weights_done;
                status.weights_total = progress.weights_total;
                status.weights_kept = progress.weights_kept;
                status.seconds = progress.seconds;
                Q_EMIT runner.progressed();
            });
        };
    }

    /// The report with a row for each tensor of the plan.
    [[nodiscard]] Report aligned(Report report) const {
        std::vector<TensorReport> given =
            std::exchange(report.tensors, std::vector<TensorReport>(plan_.tensors.size()));
        for (TensorReport& tensor : given) {
            if (const auto row = rows_.find(tensor.name); row != rows_.end()) {
                report.tensors[row->second] = std::move(tensor);
            }
        }
        return report;
    }

    [[nodiscard]] Update completion(Report report, std::shared_ptr<const Model> file) const {
        auto whole = std::make_shared<const Report>(std::move(report));
        return [runner = runner_, rows = aligned(*whole), whole, file = std::move(file)]() mutable {
            runner->complete(std::move(rows), whole, file);
        };
    }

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

Runner::Runner(const Workspace& workspace) : workspace_(workspace) {
    connect(&job_, &BackgroundJob::failed, this, [this](const QString& message) {
        Q_EMIT failed(message);
        enter(Stage::failed);
    });
    connect(&workspace, &Workspace::model_changed, this, &Runner::reconsider);
    connect(&workspace, &Workspace::plan_changed, this, &Runner::reconsider);
    connect(&workspace, &Workspace::plan_changed, this, &Runner::follow_inputs, Qt::QueuedConnection);
}

bool Runner::can_start() const {
    return workspace_.has_model() && !workspace_.is_loading() && workspace_.plan().can_run() && !is_running();
}

void Runner::start() {
    if (!can_start()) {
        return;
    }
    const Plan& plan = workspace_.plan();
    RunOptions options = run_options();
    options.reuse_is_optional = workspace_.settings().reuse.empty();
    options.reuse = options.reuse_is_optional ? file_to_reuse() : workspace_.settings().reuse;

    Results results{.plan = plan, .label = label_for(plan.recipe)};
    results.report.tensors.resize(plan.tensors.size());
    results.report.effort = plan.recipe.effort;
    results.report.set_reference(plan.inputs.reference);
    status_ = {.output_name = file_name(plan.files_to_write().front().path),
               .is_resumable = plan.destination.resume};
    if (const std::size_t others = plan.files_to_write().size() - 1; others > 0) {
        status_.output_name += " and " + shown(counted(others, "more shard"));
    }
    job_.start(
        Task(*this, plan, std::move(options)).as_work([](Task& task, const BackgroundJob::Context& context) {
            return task.quantize(context);
        }));
    begin(std::move(results));
    Q_EMIT started();
    enter(Stage::running);
}

void Runner::open_file(const QString& path) {
    if (!workspace_.has_model() || (is_running() && !status_.only_measures)) {
        return;
    }
    opened_inputs_ = workspace_.inputs();
    status_ = {.output_name = file_name(path.toStdString()), .only_measures = true};
    job_.start(Task(*this, workspace_.plan(), run_options())
                   .as_work([name = path.toStdString()](Task& task, const BackgroundJob::Context& context) {
                       return task.measure(name, context);
                   }));
    Q_EMIT started();
    enter(Stage::running);
}

void Runner::close_file() {
    if (!last_.is_opened_file) {
        return;
    }
    job_.abandon();
    last_ = std::exchange(earlier_, {});
    if (last_.is_opened_file) {
        last_ = {};
    }
    status_ = {};
    reconsider();
    enter(Stage::idle);
}

void Runner::set_paused(bool is_paused) {
    if (status_.stage == (is_paused ? Stage::running : Stage::paused)) {
        pause_->set(is_paused);
        enter(is_paused ? Stage::paused : Stage::running);
    }
}

void Runner::cancel() {
    if (is_running()) {
        job_.request_stop();
        enter(Stage::cancelling);
    }
}

const TensorReport* Runner::measured(std::size_t tensor) const {
    if (!last_standing_.same_figures || tensor >= last_.report.tensors.size()) {
        return nullptr;
    }
    const TensorReport& figures = last_.report.tensors[tensor];
    const bool is_true = last_.is_opened_file || figures.type == workspace_.plan().tensors[tensor].type;
    return figures.weights_done > 0 && is_true ? &figures : nullptr;
}

const Report* Runner::report() const {
    return last_.is_complete && last_standing_.same_recipe ? &last_.report : nullptr;
}

const Results* Runner::results() const {
    return last_standing_.same_tensors ? &last_ : nullptr;
}

std::shared_ptr<const Model> Runner::file_holding(std::size_t tensor) const {
    return measured(tensor) != nullptr ? last_.file : nullptr;
}

const Results* Runner::overlay() const {
    if (last_.is_complete && last_standing_.same_tensors && !last_standing_.same_recipe) {
        return &last_;
    }
    return earlier_standing_.same_tensors ? &earlier_ : nullptr;
}

const TensorReport* Runner::previous(std::size_t tensor) const {
    const Results* results = overlay();
    if (results == nullptr || tensor >= results->report.tensors.size()) {
        return nullptr;
    }
    const TensorReport& figures = results->report.tensors[tensor];
    return figures.weights_done > 0 ? &figures : nullptr;
}

RunOptions Runner::run_options() {
    pause_ = std::make_shared<Pause>();
    return {.threads = workspace_.settings().threads,
            .memory = workspace_.settings().memory,
            .measure = true,
            .pause = pause_};
}

// Running the same recipe again is a wish to see it run, perhaps on another device, so nothing is reused
// then.
std::string Runner::file_to_reuse() const {
    const Results& run = last_.is_complete && !last_.is_opened_file ? last_ : earlier_;
    const bool applies = reuses_last_run_ && run.file && !run.is_opened_file &&
                         encode_alike(run.plan, workspace_.plan()) && run.plan.recipe != workspace_.recipe();
    return applies && os::identify(run.file->path()) ? run.file->path() : "";
}

void Runner::begin(Results results) {
    const bool measures_again =
        last_.is_opened_file && results.is_opened_file && last_.label == results.label;
    if (last_.is_complete && !measures_again) {
        earlier_ = std::move(last_);
    }
    last_ = std::move(results);
    reconsider();
}

void Runner::complete(Report aligned, std::shared_ptr<const Report> report,
                      std::shared_ptr<const Model> file) {
    last_.report = std::move(aligned);
    last_.report_to_save = std::move(report);
    last_.file = std::move(file);
    last_.is_complete = true;
    status_.device = shown(last_.report.device);
    if (last_.is_opened_file) {
        for (const std::string& warning : last_.report.warnings) {
            Q_EMIT noticed(shown(warning));
        }
    }
    if (!last_.report.passed()) {
        if (last_.is_opened_file) { // A file from elsewhere was never promised to match the reference.
            Q_EMIT noticed(failure_summary(last_.report));
        } else {
            Q_EMIT failed(failure_summary(last_.report));
        }
    }
    enter(Stage::done);
}

void Runner::enter(Stage stage) {
    status_.stage = stage;
    Q_EMIT progressed();
    Q_EMIT stage_changed();
}

void Runner::reconsider() {
    last_standing_ = standing_of(last_);
    earlier_standing_ = standing_of(earlier_);
}

// An opened file is measured again when what it was measured with changes, and goes when its source does.
void Runner::follow_inputs() {
    const Inputs& now = workspace_.inputs();
    if (status_.only_measures && is_running() && now.model != opened_inputs_.model) {
        job_.abandon();
        enter(Stage::idle);
    }
    if (!last_.is_opened_file) {
        return;
    }
    if (now.model != last_.plan.inputs.model) {
        close_file();
    } else if (!last_standing_.same_tensors || now.imatrix != opened_inputs_.imatrix ||
               !is_same(now.reference, opened_inputs_.reference)) {
        open_file(opened_path_);
    }
}

Runner::Standing Runner::standing_of(const Results& results) const {
    const Plan& then = results.plan;
    const Plan& now = workspace_.plan();
    const bool same_tensors =
        workspace_.has_model() && then.inputs.model == now.inputs.model &&
        std::ranges::equal(then.tensors, now.tensors, {}, &PlannedTensor::source, &PlannedTensor::source);
    if (results.is_opened_file) {
        return {same_tensors, same_tensors, same_tensors};
    }
    const bool same_figures =
        same_tensors && encode_alike(then, now) && is_same(then.inputs.reference, now.inputs.reference);
    return {same_tensors, same_figures, same_figures && then.recipe == now.recipe};
}

} // namespace bitlathe::studio
