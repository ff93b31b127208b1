#include "app/studio/views/grid/layer_grid.hpp"

#include "app/studio/models/fit/damage_shares.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/views/grid/layer_grid_view.hpp"
#include "app/studio/views/widgets/picture_actions.hpp"
#include "app/studio/views/widgets/plain_label.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QMenu>
#include <QPushButton>

#include <chrono>

namespace bitlathe::studio {

LayerGrid::LayerGrid(Workspace& workspace, const Runner& runner, DamageShares& shares, QWidget* parent)
    : QWidget(parent),
      workspace_(workspace),
      runner_(runner),
      shares_(shares),
      content_box_(new QComboBox),
      hint_(new PlainLabel({}, PlainLabel::Tone::faint)),
      view_(new LayerGridView(workspace, [this](std::size_t tensor) { return describe(tensor); })) {
    content_box_->setAccessibleName("What the grid shows");
    measures_.push_back(&damage_measure);
    connect(&shares, &DamageShares::changed, this, [this] {
        if (shows_damage()) {
            refresh();
        }
    });
    for (const Measure& one : error_measures()) {
        if (!one.needs_probe()) {
            measures_.push_back(&one);
        }
    }
    for (const Measure* one : measures_) {
        content_box_->addItem(one != nullptr ? one->name : "Types");
    }
    auto* type_button = new QPushButton("Set type…");
    type_button->setAccessibleName("Set the type of the selected cells");
    auto* export_button = new QPushButton("Picture");
    export_button->setAccessibleName("Export the grid as a picture");
    export_button->setMenu(new QMenu(this));
    add_export_actions(*export_button->menu(), *view_->viewport());

    auto* bar = new QHBoxLayout;
    bar->addWidget(content_box_);
    bar->addWidget(hint_, 1);
    bar->addWidget(type_button);
    bar->addWidget(export_button);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 6, 6, 6);
    layout->addLayout(bar);
    layout->addWidget(view_, 1);

    connect(view_, &LayerGridView::type_menu_requested, this, &LayerGrid::type_menu_requested);
    connect(type_button, &QPushButton::clicked, this, [this, type_button] {
        Q_EMIT type_menu_requested(type_button->mapToGlobal(type_button->rect().bottomLeft()));
    });
    const auto enable_button = [this, type_button] {
        type_button->setEnabled(!workspace_.selected().empty());
    };
    connect(&workspace, &Workspace::selection_changed, this, enable_button);
    enable_button();

    refresh_timer_.setSingleShot(true);
    refresh_timer_.setInterval(std::chrono::milliseconds(250));
    connect(&refresh_timer_, &QTimer::timeout, this, &LayerGrid::refresh);
    connect(&runner, &Runner::progressed, this, [this] {
        if (measure() != nullptr && !refresh_timer_.isActive()) {
            refresh_timer_.start();
        }
    });
    connect(&runner, &Runner::stage_changed, this, &LayerGrid::refresh);
    connect(content_box_, &QComboBox::currentIndexChanged, this, [this] {
        if (shows_damage()) {
            shares_.request();
        }
        refresh();
    });
    connect(&workspace, &Workspace::plan_changed, this, &LayerGrid::refresh);
    connect(&workspace, &Workspace::model_about_to_change, this, [this] {
        tensors_.clear();
        view_->set_cells({});
    });
}

void LayerGrid::showEvent(QShowEvent* /*event*/) {
    refresh();
}

void LayerGrid::refresh() {
    refresh_timer_.stop();
    if (!isVisible()) {
        return;
    }
    const Plan& plan = workspace_.plan();
    std::vector<std::size_t> tensors = eligible_tensors(plan);
    const auto reading_of = [this](std::size_t tensor) {
        return shows_damage() ? shares_.reading(tensor) : read(*measure(), runner_.measured(tensor));
    };
    view_->set_colors(measure() != nullptr ? colors_by_measure(plan, tensors, *measure(), reading_of)
                                           : colors_by_type(plan, tensors, runner_));
    hint_->set_text_and_tooltip(shows_damage() && !shares_.is_known()
                                    ? shares_.status()
                                    : "Click or drag over cells, roles or layers.");
    if (tensors != tensors_) {
        tensors_ = std::move(tensors);
        view_->set_cells(GridCells(plan, tensors_));
    }
}

const Measure* LayerGrid::measure() const {
    return measures_.at(static_cast<std::size_t>(content_box_->currentIndex()));
}

bool LayerGrid::shows_damage() const {
    return measure() == &damage_measure;
}

QString LayerGrid::describe(std::size_t tensor) const {
    const PlannedTensor& planned = workspace_.plan().tensors.at(tensor);
    const std::optional<Storage> stored = runner_.storage_of(tensor);
    const QString title =
        shown(planned.name) + " · " +
        (stored ? type_text(stored->type) + " · " + size_text(stored->bytes) : "not in the file") + '\n';
    if (measure() == nullptr) {
        return title + (runner_.shows_opened_file() ? "The plan has " + type_text(planned.type)
                                                    : naming_fields(shown(planned.why)));
    }
    return title + (shows_damage()
                        ? shares_.describe(tensor)
                        : measure()->name + (": " + reading_text(*measure(), runner_.measured(tensor))));
}

} // namespace bitlathe::studio
