#include "app/studio/models/workspace.hpp"

#include "engine/demo/demo.hpp"

#include <utility>

namespace bitlathe::studio {
namespace {

Reference self_check() {
    return {.kind = Reference::Kind::builtin};
}

} // namespace

std::vector<std::size_t> eligible_tensors(const Plan& plan) {
    std::vector<std::size_t> tensors;
    for (std::size_t index = 0; index < plan.tensors.size(); ++index) {
        if (plan.tensors[index].reason != Reason::not_eligible) {
            tensors.push_back(index);
        }
    }
    return tensors;
}

Workspace::Workspace() {
    inputs_.reference = self_check();
    for (const BackgroundJob* job : {&model_job_, &imatrix_job_, &reference_job_}) {
        connect(job, &BackgroundJob::failed, this, &Workspace::load_failed);
        connect(job, &BackgroundJob::finished, this, &Workspace::loading_changed);
    }
}

void Workspace::open_model(const QString& path) {
    load(model_job_, [this, path](const BackgroundJob::Context&) {
        return [this, model = Model::open(path.toStdString())] { adopt_model(model); };
    });
}

void Workspace::open_demo(const QString& directory) {
    load(model_job_, [this, directory](const BackgroundJob::Context&) {
        const DemoFiles files = write_demo(directory.toStdString());
        return [this, files, model = Model::open(files.model)] {
            adopt_model(model);
            open_imatrix(QString::fromStdString(files.imatrix));
        };
    });
}

void Workspace::open_imatrix(const QString& path) {
    load(imatrix_job_, [this, path](const BackgroundJob::Context&) {
        return [this, imatrix = path.isEmpty() ? nullptr : Imatrix::open(path.toStdString())] {
            inputs_.imatrix = imatrix;
            refresh();
        };
    });
}

void Workspace::open_reference(const QString& name) {
    load(reference_job_, [this, name](const BackgroundJob::Context&) {
        return [this, reference = Reference::open(name.toStdString())] {
            inputs_.reference = reference;
            refresh();
        };
    });
}

void Workspace::set_mix(Mix mix) {
    recipe_.mix = mix;
    refresh();
}

void Workspace::set_allow_requantize(bool allowed) {
    recipe_.allow_requantize = allowed;
    refresh();
}

void Workspace::set_output(const QString& path) {
    chosen_output_ = path.toStdString();
    refresh();
}

void Workspace::pin(std::size_t tensor, std::optional<Type> type) {
    const std::string& name = plan_.tensors.at(tensor).name;
    if (type) {
        recipe_.pins[name] = *type;
    } else {
        recipe_.pins.erase(name);
    }
    refresh();
}

std::size_t Workspace::pin_all(std::span<const std::size_t> tensors, std::optional<Type> type) {
    Recipe recipe = recipe_;
    std::size_t refused = 0;
    for (const std::size_t tensor : tensors) {
        const std::string& name = plan_.tensors.at(tensor).name;
        const auto is_allowed = [&](const TypeChoice& choice) {
            return choice.type == type && choice.obstacle.empty();
        };
        if (!type) {
            recipe.pins.erase(name);
        } else if (std::ranges::any_of(type_choices(plan_, tensor), is_allowed)) {
            recipe.pins[name] = *type;
        } else {
            ++refused;
        }
    }
    edit("Set types", std::move(recipe));
    return refused;
}

void Workspace::edit(const QString& /*label*/, Recipe recipe, int /*gesture*/, PinNotes /*notes*/) {
    recipe_ = std::move(recipe);
    refresh();
}

void Workspace::set_settings(RunSettings settings) {
    settings_ = std::move(settings);
    Q_EMIT settings_changed();
}

void Workspace::clear_pins() {
    recipe_.pins.clear();
    refresh();
}

void Workspace::refresh() {
    plan_ = make_plan();
    Q_EMIT plan_changed();
}

void Workspace::select(std::optional<std::size_t> tensor) {
    select_all(tensor ? std::vector{*tensor} : std::vector<std::size_t>{});
}

void Workspace::select_all(std::vector<std::size_t> tensors, std::optional<std::size_t> current) {
    if (!current || std::ranges::count(tensors, *current) == 0) {
        current = tensors.empty() ? std::nullopt : std::optional{tensors.front()};
    }
    std::ranges::sort(tensors);
    if (current != selection_ || tensors != selected_) {
        selection_ = current;
        selected_ = std::move(tensors);
        Q_EMIT selection_changed();
    }
}

bool Workspace::is_loading() const {
    return model_job_.is_busy() || imatrix_job_.is_busy() || reference_job_.is_busy();
}

std::optional<Type> Workspace::pinned_type(std::size_t tensor) const {
    const auto found = recipe_.pins.find(plan_.tensors.at(tensor).name);
    return found == recipe_.pins.end() ? std::nullopt : std::optional{found->second};
}

void Workspace::load(BackgroundJob& job, BackgroundJob::Work work) {
    job.start(std::move(work));
    Q_EMIT loading_changed();
}

void Workspace::adopt_model(std::shared_ptr<const Model> model) {
    select(std::nullopt);
    Q_EMIT model_about_to_change();
    if (has_model()) {
        recipe_.pins.clear();
        chosen_output_.clear();
        inputs_.imatrix = nullptr;
        if (inputs_.reference.kind == Reference::Kind::file) {
            inputs_.reference = self_check();
        }
    }
    inputs_.model = std::move(model);
    plan_ = make_plan();
    Q_EMIT model_changed();
    Q_EMIT plan_changed();
    if (const std::vector<std::size_t> eligible = eligible_tensors(plan_); !eligible.empty()) {
        select(eligible.front());
    }
}

Plan Workspace::make_plan() const {
    if (!has_model()) {
        return {};
    }
    const std::string output = chosen_output_.empty()
                                   ? default_output_path(inputs_.model->path(), info(recipe_.mix).name)
                                   : chosen_output_;
    return bitlathe::plan(inputs_, recipe_, {.path = output});
}

} // namespace bitlathe::studio
