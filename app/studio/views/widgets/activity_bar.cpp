#include "app/studio/views/widgets/activity_bar.hpp"

#include "app/studio/views/widgets/plain_label.hpp"

#include <QBoxLayout>
#include <QProgressBar>
#include <QPushButton>

namespace bitlathe::studio {

ActivityBar::ActivityBar(const QString& cancel_name, const std::function<void()>& cancel, QWidget* parent)
    : QWidget(parent), label_(new PlainLabel), progress_(new QProgressBar) {
    progress_->setAccessibleName("Progress");
    auto* button = new QPushButton("Cancel");
    button->setAccessibleName(cancel_name);
    connect(button, &QPushButton::clicked, this, cancel);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    label_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row->addWidget(label_, 3);
    row->addWidget(progress_, 2);
    row->addWidget(button);
    hide();
}

void ActivityBar::show_activity(const Activity* activity) {
    setVisible(activity != nullptr);
    if (activity != nullptr) {
        label_->setText(activity->text);
        progress_->setRange(0, static_cast<int>(activity->total));
        progress_->setValue(static_cast<int>(activity->done));
    }
}

} // namespace bitlathe::studio
