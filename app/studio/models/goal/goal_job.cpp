#include "app/studio/models/goal/goal_job.hpp"

#include "app/studio/models/llama_settings.hpp"
#include "app/studio/models/text.hpp"
#include "engine/collect/collect.hpp"
#include "engine/fit/calibration.hpp"
#include "engine/fit/check.hpp"
#include "engine/os/environment.hpp"
#include "engine/os/folders.hpp"
#include "engine/os/paths.hpp"
#include "engine/text.hpp"

#include <QCoreApplication>

namespace bitlathe::studio {
namespace {

/// The label of the file that is being measured.
struct Measuring {
    std::string label;
};

/// A string is a note for the user.
using Tell = Send<Steps, std::string, Measuring>;

/// Empty for a user without a home, whose jobs are not kept.
std::string jobs_folder() {
    const std::string cache = os::cache_directory();
    return cache.empty() ? cache : os::path_in(cache, "jobs");
}

auto counting(const Tell& tell) {
    return [&tell](std::size_t done, std::size_t total) { tell(Steps{done, total}); };
}

Measurements measurements_of(const Evaluator& evaluator, const Model& source,
                             const std::vector<Evaluation>& evaluations) {
    Measurements made{evaluator.options().text, evaluator.options().chunks};
    for (const Evaluation& one : evaluations) {
        made.files.push_back(Candidate::measured(source, made.text, *Model::open(one.path), one));
    }
    return made;
}

} // namespace

QStringList unfinished_jobs() {
    QStringList paths;
    if (jobs_folder().empty()) {
        return paths;
    }
    const QDir folder(QString::fromStdString(jobs_folder()));
    for (const QString& name : folder.entryList({'*' + shown(project_extension)}, QDir::Files, QDir::Time)) {
        paths.append(folder.filePath(name));
    }
    return paths;
}

GoalJob::GoalJob(Workspace& workspace, Runner& runner) : workspace_(workspace), runner_(runner) {
    connect(&routing_, &BackgroundJob::failed, this, [this](const QString& message) {
        route_.reset();
        problem_ = message;
    });
    connect(&routing_, &BackgroundJob::finished, this, &GoalJob::changed);
    connect(&job_, &BackgroundJob::failed, this, &GoalJob::stop);
    connect(&job_, &BackgroundJob::cancelled, this, [this] { stop(); });
    connect(&runner, &Runner::progressed, this, &GoalJob::follow_runner);
    connect(&workspace, &Workspace::loading_changed, this, &GoalJob::changed);
    connect(&workspace, &Workspace::model_changed, this, [this] {
        if (is_running() && workspace_.inputs().model != model_) {
            job_.abandon();
            if (std::exchange(waits_for_runner_, false)) {
                runner_.cancel();
            }
            stop("The job has stopped, since another model was opened. Its work is kept.");
        }
    });
    // Types that were chosen for another imatrix, or without a new pin, must not be written.
    connect(&workspace, &Workspace::plan_changed, this, [this] {
        if (stage_ == Stage::running && route_->steps[step_].kind == Step::Kind::fit &&
            own_request() != fitted_for_) {
            take_step();
        }
    });
}

Request GoalJob::own_request() const {
    Request request = workspace_.request();
    request.spec.recipe = with_own_pins_only(std::move(request.spec.recipe));
    return request;
}

void GoalJob::set_goal(const Goal& goal) {
    if (is_running() || !workspace_.has_model()) {
        return;
    }
    stage_ = Stage::idle;
    step_ = 0;
    notes_.clear();
    routing_.start([goal, request = own_request(),
                    llama = llama_setup()](const std::stop_token&) { return route_to(goal, request, llama); },
                   [this](Route route) {
                       route_ = std::move(route);
                       problem_.clear();
                   });
    Q_EMIT changed();
}

bool GoalJob::can_start() const {
    return route_ && !routing_.is_busy() && !workspace_.is_loading() && !runner_.is_running() &&
           (stage_ == Stage::idle || stage_ == Stage::stopped);
}

void GoalJob::start() {
    if (!can_start()) {
        return;
    }
    stage_ = Stage::running;
    model_ = workspace_.inputs().model;
    project_ = jobs_folder().empty()
                   ? ""
                   : os::path_in(jobs_folder(), route_->name + std::string{project_extension});
    runner_.close_file();
    if (step_ == 0) {
        fitted_for_ = set_out(own_request(), route_->goal);
        workspace_.change("Set out for the goal", fitted_for_);
    }
    take_step();
}

void GoalJob::cancel() {
    if (stage_ == Stage::running) {
        stage_ = Stage::cancelling;
        os::remove_file(project_);
        waits_for_runner_ ? runner_.cancel() : job_.request_stop();
        Q_EMIT changed();
    }
}

void GoalJob::stop(const QString& failure) {
    stage_ = Stage::stopped;
    waits_for_runner_ = false;
    if (!failure.isEmpty()) {
        Q_EMIT failed(failure);
    }
    Q_EMIT changed();
}

void GoalJob::advance() {
    if (++step_ == route_->steps.size()) {
        stage_ = Stage::done;
        os::remove_file(project_);
        Q_EMIT changed();
    } else if (stage_ == Stage::cancelling) {
        stop();
    } else {
        take_step();
    }
}

void GoalJob::save() const {
    if (project_.empty()) {
        return;
    }
    os::create_directories(jobs_folder());
    ProjectState state = workspace_.state();
    state.goal = route_->goal;
    save_project(workspace_.request(), project_, state);
}

void GoalJob::take_step() try {
    os::create_directories(route_->goal.folder);
    save();

    const Step& step = route_->steps[step_];
    const bool is_ladder = route_->goal.kind == Goal::Kind::ladder;
    activity_ = {shown(step.what)};
    notes_.clear();
    switch (step.kind) {
    case Step::Kind::collect:
        collect();
        break;
    case Step::Kind::fit:
        fit();
        break;
    case Step::Kind::quantize:
        is_ladder ? quantize_ladder() : quantize();
        break;
    case Step::Kind::check:
        is_ladder ? check_ladder() : check();
        break;
    case Step::Kind::card:
        save_ladder_card(*route_, ladder_, ladder_result_,
                         QCoreApplication::applicationVersion().toStdString());
        advance();
        break;
    }
    Q_EMIT changed();
} catch (const Error& error) {
    stop(shown(error.what()));
}

void GoalJob::count(const Steps& steps) {
    if (activity_.total == 0 || steps.done < activity_.done) {
        counted_from_ = steps.done;
        counting_.start();
    }
    activity_ = {activity_.text, steps.done, steps.total};
    Q_EMIT changed();
}

std::optional<double> GoalJob::seconds_left() const {
    if (activity_.done <= counted_from_ || activity_.done >= activity_.total) {
        return std::nullopt;
    }
    return static_cast<double>(counting_.elapsed()) / 1000 *
           static_cast<double>(activity_.total - activity_.done) /
           static_cast<double>(activity_.done - counted_from_);
}

void GoalJob::launch(auto work, auto apply) {
    const auto show = [this](const Measuring& now) {
        activity_ = {"Measure " + shown(now.label)};
        Q_EMIT changed();
    };
    const auto note = [this](const std::string& line) {
        notes_.append(shown(line));
        Q_EMIT changed();
    };
    using Result = std::invoke_result_t<decltype(work), std::stop_token, Tell>;
    const auto finish = [this, apply](Result&& result) {
        apply(std::move(result));
        advance();
    };
    job_.start<Steps, std::string, Measuring>(
        std::move(work), Either{[this](const Steps& steps) { count(steps); }, show, note, finish});
}

void GoalJob::collect() {
    const auto work = [model = model_, request = route_->collection](const std::stop_token& stop,
                                                                     const Tell& tell) {
        const auto count = [&](const ImatrixProgress& now) {
            tell(Steps{now.chunks_done, now.chunks_total});
        };
        bitlathe::collect(*model, request, {count, tell}, stop);
        return Imatrix::open(request.output);
    };
    launch(work, [this](const std::shared_ptr<const Imatrix>& imatrix) {
        Request request = set_out(own_request(), route_->goal);
        request.inputs.imatrix = imatrix;
        workspace_.change("Use the collected imatrix", std::move(request));
    });
}

void GoalJob::fit() {
    fitted_for_ = own_request();
    const auto work = [route = *route_, request = fitted_for_,
                       choices = workspace_.state().fit](const std::stop_token& stop, const Tell& tell) {
        FitOptions options{choices.excluded};
        if (!choices.calibration.empty()) {
            options.calibrated = read_calibration(choices.calibration, *request.inputs.model).sensitivities();
        }
        return bitlathe::fit(route, request, options, counting(tell), stop);
    };
    launch(work, [this](Route route) {
        route_ = std::move(route);
        for (const std::string& advice : route_->advice) {
            Q_EMIT warned(shown(advice));
        }
    });
}

void GoalJob::quantize() {
    Request request = workspace_.request();
    request.spec.recipe = route_->items.front().recipe;
    request.settings.resume = true;
    request.output = route_->path_of(route_->items.front());
    workspace_.change("Plan for the goal", std::move(request));
    workspace_.refresh();
    written_ = workspace_.plan();
    written_.require_runnable();
    if (!runner_.can_start()) {
        throw Error("The main window is busy. Start again once it has finished, and the job carries on.");
    }
    runner_.start();
    waits_for_runner_ = true;
}

void GoalJob::follow_runner() {
    if (!waits_for_runner_) {
        return;
    }
    const RunStatus& status = runner_.status();
    count({status.weights_done, status.weights_total});
    const Results* results = runner_.results();
    if (status.stage == RunStatus::Stage::done && results != nullptr && results->report.passed()) {
        waits_for_runner_ = false;
        advance();
    } else if (status.stage == RunStatus::Stage::done || status.stage == RunStatus::Stage::failed) {
        stop("The run failed. The main window says why.");
    } else if (status.stage == RunStatus::Stage::cancelled) {
        stop();
    }
}

void GoalJob::quantize_ladder() {
    const auto work = [route = *route_, request = workspace_.request()](const std::stop_token& stop,
                                                                        const Tell& tell) {
        const auto count = [&](const Progress& now) { tell(Steps{now.weights_done, now.weights_total}); };
        BatchPlan ladder = plan_ladder(route, request);
        BatchResult result =
            run_batch(ladder, {.observer = count, .stop = stop, .device_notices = Notices::problems});
        for (std::size_t file = 0; file < ladder.plans.size(); ++file) {
            if (const Report& report = result.outcomes[file].report; !report.passed()) {
                throw Error(printable(ladder.labels[file]) + ": " + failure_summary(report).toStdString());
            }
        }
        return std::pair{std::move(ladder), std::move(result)};
    };
    launch(work, [this](std::pair<BatchPlan, BatchResult> made) {
        std::tie(ladder_, ladder_result_) = std::move(made);
        for (const Finding& finding : ladder_.findings) {
            Q_EMIT warned(shown(finding.message));
        }
        Q_EMIT workspace_.measurements_offered(files_of(ladder_));
    });
}

void GoalJob::check() {
    const auto work = [route = *route_, written = written_,
                       settings = workspace_.settings()](const std::stop_token& stop, const Tell& tell) {
        const Evaluator evaluator = evaluator_for(route, written.inputs.model, stop);
        evaluator.prepare(counting(tell), stop);
        tell(Steps{});
        const FitCheck check =
            check_fit(written, true, evaluator, *open_backend(settings.device), settings.run_options(), stop);
        return std::pair{check,
                         measurements_of(evaluator, *written.inputs.model, {check.evaluation.value()})};
    };
    launch(work, [this](const std::pair<FitCheck, Measurements>& checked) {
        notes_ = {shown(checked.first.verdict()) + '.' +
                  (route_->goal.check_text.empty() ? " The model wrote the text itself." : "")};
        if (checked.first.has_lost()) {
            Q_EMIT warned("The stock mix did better than the fit.");
        }
        Q_EMIT workspace_.measurements_offered(checked.second);
    });
}

void GoalJob::check_ladder() {
    const auto work = [route = *route_, ladder = ladder_, written = ladder_result_,
                       model = model_](const std::stop_token& stop, const Tell& tell) {
        const Evaluator evaluator = evaluator_for(route, model, stop);
        evaluator.prepare(counting(tell), stop);
        BatchResult result = written;
        const auto observe = [&](const std::string& label) -> ChunkObserver {
            tell(Measuring{label});
            return counting(tell);
        };
        evaluate_batch(ladder, result, evaluator, observe, stop);
        return std::pair{result, measurements_of(evaluator, *model, result.evaluations())};
    };
    launch(work, [this](const std::pair<BatchResult, Measurements>& measured) {
        ladder_result_ = measured.first;
        Q_EMIT workspace_.measurements_offered(measured.second);
        Q_EMIT ladder_measured();
    });
}

} // namespace bitlathe::studio
