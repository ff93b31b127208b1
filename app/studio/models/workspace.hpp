#pragma once

#include "app/studio/models/background_job.hpp"
#include "engine/plan/plan.hpp"
#include "engine/project/run_settings.hpp"

#include <QObject>
#include <QUndoStack>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bitlathe::studio {

/// The indices of the tensors that can be quantized.
[[nodiscard]] std::vector<std::size_t> eligible_tensors(const Plan& plan);

/// The open files, the user's choices, the plan that follows from them, and the selected tensor. Files load
/// in the background, and one that fails to load changes nothing.
class Workspace : public QObject {
    Q_OBJECT

public:
    Workspace();

    /// Replacing a model drops what belonged to it: pins, the imatrix, a reference file and the output's
    /// name.
    void open_model(const QString& path);
    /// Generates a model and its imatrix in the directory, and opens both.
    void open_demo(const QString& directory);
    /// An empty path means none.
    void open_imatrix(const QString& path);
    /// Takes a path, `builtin`, or an empty string for none.
    void open_reference(const QString& name);

    void set_mix(Mix mix);
    void set_allow_requantize(bool allowed);
    /// With an empty path the output is named after the mix, beside the model.
    void set_output(const QString& path);
    /// Without a type, the mix chooses again.
    void pin(std::size_t tensor, std::optional<Type> type);
    /// One step to undo. Tensors that cannot take the type are left alone; returns how many those are.
    std::size_t pin_all(std::span<const std::size_t> tensors, std::optional<Type> type);
    void clear_pins();
    /// Replaces the recipe, as one step to undo that is labelled such as `Fit to 4.2 GiB`. Consecutive edits
    /// with the same non-zero `gesture`, such as one drag of a slider, make a single step. A note
    /// stands as the tensor's `why` for as long as its pin does.
    void edit(const QString& label, Recipe recipe, int gesture = 0, PinNotes notes = {});
    [[nodiscard]] QUndoStack& history() { return history_; }
    void set_settings(RunSettings settings);
    /// Plans again, since the disk may have changed.
    void refresh();

    void select(std::optional<std::size_t> tensor);
    /// The first becomes the current tensor, unless another of them is named.
    void select_all(std::vector<std::size_t> tensors, std::optional<std::size_t> current = {});

    [[nodiscard]] bool has_model() const { return inputs_.model != nullptr; }
    [[nodiscard]] bool is_loading() const;
    [[nodiscard]] const Inputs& inputs() const { return inputs_; }
    [[nodiscard]] const Recipe& recipe() const { return recipe_; }
    /// Has no tensors while there is no model.
    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] std::optional<Type> pinned_type(std::size_t tensor) const;
    /// The device, the threads, the memory budget and the gate's thresholds.
    [[nodiscard]] const RunSettings& settings() const { return settings_; }
    /// Every selected tensor, in the plan's order.
    [[nodiscard]] const std::vector<std::size_t>& selected() const { return selected_; }
    /// The current one among them: an index into the plan's tensors.
    [[nodiscard]] std::optional<std::size_t> selection() const { return selection_; }

Q_SIGNALS:
    /// These two surround a change in which tensors there are, by opening a model or pruning its layers.
    /// plan_changed follows.
    void model_about_to_change();
    void model_changed();
    void plan_changed();
    void settings_changed();
    void selection_changed();
    void loading_changed();
    void load_failed(const QString& message);

private:
    void load(BackgroundJob& job, BackgroundJob::Work work);
    void adopt_model(std::shared_ptr<const Model> model);
    [[nodiscard]] Plan make_plan() const;

    Inputs inputs_;
    Recipe recipe_;
    std::string chosen_output_;
    Plan plan_;
    RunSettings settings_;
    std::optional<std::size_t> selection_;
    std::vector<std::size_t> selected_;
    QUndoStack history_;

    BackgroundJob model_job_;
    BackgroundJob imatrix_job_;
    BackgroundJob reference_job_;
};

} // namespace bitlathe::studio
