#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"

#include <QStatusBar>

class QLabel;
class QProgressBar;

namespace bitlathe::studio {

/// Progress, speed, time left, and the device that is running or ran.
class RunStatusBar : public QStatusBar {
    Q_OBJECT

public:
    RunStatusBar(const Workspace& workspace, const Runner& runner, QWidget* parent = nullptr);

private:
    void refresh();

    const Workspace& workspace_;
    const Runner& runner_;
    QProgressBar* progress_;
    QLabel* tick_;
    QLabel* text_;
    QLabel* device_;
};

} // namespace bitlathe::studio
