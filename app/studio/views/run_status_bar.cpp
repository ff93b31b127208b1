#include "app/studio/views/run_status_bar.hpp"

#include "app/studio/theme.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QProgressBar>

namespace bitlathe::studio {

RunStatusBar::RunStatusBar(const Workspace& workspace, const Runner& runner, QWidget* parent)
    : QStatusBar(parent),
      workspace_(workspace),
      runner_(runner),
      progress_(new QProgressBar),
      tick_(new QLabel),
      text_(new PlainLabel),
      device_(new PlainLabel) {
    setSizeGripEnabled(false);
    setContentsMargins(6, 0, 8, 0);
    progress_->setAccessibleName("Progress");
    progress_->setRange(0, 1000);
    progress_->setTextVisible(false);
    progress_->setFixedSize(220, fontMetrics().height());
    tick_->setPixmap(load_icon("done", theme_for(palette()).lossless).pixmap(16));
    device_->setObjectName("device_used");
    addWidget(progress_);
    addWidget(tick_);
    addWidget(text_, 1);
    addPermanentWidget(device_);

    connect(&workspace, &Workspace::loading_changed, this, &RunStatusBar::refresh);
    connect(&workspace, &Workspace::plan_changed, this, &RunStatusBar::refresh);
    connect(&runner, &Runner::progressed, this, &RunStatusBar::refresh);
    refresh();
}

void RunStatusBar::refresh() {
    const RunStatus& status = runner_.status();
    const bool running = runner_.is_running();
    const bool outdated = status.stage == RunStatus::Stage::done && runner_.report() == nullptr;

    progress_->setVisible(running);
    progress_->setValue(static_cast<int>(progress_->maximum() * status.share_done()));
    tick_->setVisible(runner_.report() != nullptr && !workspace_.is_loading());
    if (workspace_.is_loading()) {
        text_->setText("Loading…");
    } else {
        text_->setText(outdated ? "The plan has changed since the last run." : status.text());
    }
    device_->setText(status.device.isEmpty() ? QString()
                                             : (running ? "Running on " : "Ran on ") + status.device);
}

} // namespace bitlathe::studio
