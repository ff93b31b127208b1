#include "app/studio/views/run_status_bar.hpp"

#include "app/studio/models/text.hpp"
#include "app/studio/theme.hpp"
#include "app/studio/views/widgets/plain_label.hpp"

#include <QProgressBar>

namespace bitlathe::studio {
namespace {

QString verdict(const Report& report) {
    QString text;
    if (const std::optional<double> agreement = overall_agreement(report);
        agreement && report.effort != Effort::best) {
        text = QString(" · %1 of %2blocks agree")
                   .arg(percent_text(*agreement), report.reference_sampled ? "sampled " : "");
    }
    if (report.gate && report.command == "quantize") {
        text += report.passed() ? " · gate passed" : " · gate failed";
    }
    return text;
}

} // namespace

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
    connect(&runner, &Runner::stage_changed, this, &QStatusBar::clearMessage);
    connect(this, &QStatusBar::messageChanged, this, &RunStatusBar::refresh);
    refresh();
}

void RunStatusBar::refresh() {
    const RunStatus& status = runner_.status();
    const bool running = runner_.is_running();
    const Report* report = runner_.report();
    const bool is_done = status.stage == RunStatus::Stage::done;

    const bool is_covered = !currentMessage().isEmpty();
    progress_->setVisible(running && !is_covered);
    progress_->setValue(static_cast<int>(progress_->maximum() * status.share_done()));
    tick_->setVisible(is_done && report != nullptr && report->passed() && !workspace_.is_loading() &&
                      !is_covered);
    if (workspace_.is_loading() && !running) {
        text_->setText("Loading…");
    } else if (is_done && report != nullptr) {
        text_->setText(status.text() + verdict(*report));
    } else if (is_done && runner_.results() != nullptr) {
        text_->setText("The plan has changed since the last run.");
    } else if (running && runner_.results() == nullptr) {
        text_->setText(status.output_name + ": " + status.text());
    } else {
        text_->setText(status.text());
    }
    text_->setToolTip(plain_tooltip(status.note));
    device_->setText(status.device.isEmpty() ? QString()
                                             : (running ? "Running on " : "Ran on ") + status.device);
}

} // namespace bitlathe::studio
