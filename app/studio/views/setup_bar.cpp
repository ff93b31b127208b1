#include "app/studio/views/setup_bar.hpp"

#include "app/studio/models/facts.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/theme.hpp"
#include "app/studio/views/buttons.hpp"
#include "app/studio/views/choice_box.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QGridLayout>

namespace bitlathe::studio {
namespace {

void show_path(FileButton& button, const std::string& path) {
    button.show_file(path.empty() ? "none" : file_name(path), shown(path));
}

} // namespace

SetupBar::SetupBar(Workspace& workspace, Runner& runner, Commands& commands, QWidget* parent)
    : QWidget(parent),
      workspace_(workspace),
      runner_(runner),
      grid_(new QGridLayout(this)),
      mix_(new ChoiceBox),
      device_(new ChoiceBox) {
    grid_->setContentsMargins({});
    grid_->setVerticalSpacing(2);
    model_ = add_file_field("Model", {&commands.open_model});
    imatrix_ = add_file_field("Imatrix", {&commands.open_imatrix, &commands.no_imatrix});
    reference_ =
        add_file_field("Reference", {&commands.open_reference, &commands.self_check, &commands.no_reference});
    add_field("Mix", mix_, 0);
    add_field("Device", device_, 0);
    output_ = add_file_field("Output", {&commands.choose_output});
    grid_->addWidget(button_for(commands.run), 1, columns_++);
    grid_->addWidget(button_for(commands.cancel), 1, columns_++);

    mix_->set_choices(mix_choices());
    device_->set_choices(device_choices({}));
    connect(mix_, &ChoiceBox::activated, this,
            [this](int row) { workspace_.set_mix(all_mixes.at(row).mix); });
    connect(device_, &ChoiceBox::textActivated, &runner, &Runner::set_device);
    connect(&workspace, &Workspace::plan_changed, this, &SetupBar::refresh);
    connect(&runner, &Runner::device_changed, this, &SetupBar::refresh);
    connect(&runner, &Runner::stage_changed, this, &SetupBar::refresh);
    refresh();
    find_devices();
}

void SetupBar::add_field(const QString& caption, QWidget* control, int stretch) {
    // The choices are locked during a run, but should still be easy to read.
    QPalette legible = palette();
    for (const QPalette::ColorRole role : {QPalette::ButtonText, QPalette::Text}) {
        legible.setColor(QPalette::Disabled, role, theme_for(palette()).faint_text);
    }
    control->setPalette(legible);
    control->setAccessibleName(caption);
    control->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Minimum);
    grid_->addWidget(new PlainLabel(caption, PlainLabel::Tone::faint), 0, columns_);
    grid_->addWidget(control, 1, columns_);
    grid_->setColumnStretch(columns_++, stretch);
}

FileButton* SetupBar::add_file_field(const QString& caption, const QList<QAction*>& actions) {
    auto* button = new FileButton(actions);
    add_field(caption, button, 1);
    return button;
}

// Starting a GPU driver can take a second.
void SetupBar::find_devices() {
    device_search_.start([this](const BackgroundJob::Context&) {
        return [this, devices = list_devices()] {
            device_->set_choices(device_choices(devices));
            refresh();
        };
    });
}

void SetupBar::refresh() {
    const Inputs& inputs = workspace_.inputs();
    show_path(*model_, inputs.model ? inputs.model->path() : "");
    show_path(*imatrix_, inputs.imatrix ? inputs.imatrix->path() : "");
    reference_->show_file(reference_text(inputs.reference), shown(inputs.reference.name()));
    show_path(*output_, workspace_.plan().destination.path);
    mix_->set_current(shown(info(workspace_.recipe().mix).name));
    device_->set_current(runner_.device());
    mix_->setDisabled(runner_.is_running());
    device_->setDisabled(runner_.is_running());
}

} // namespace bitlathe::studio
