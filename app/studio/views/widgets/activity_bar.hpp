#pragma once

#include "app/studio/models/activity.hpp"

#include <QWidget>

#include <functional>

class QProgressBar;

namespace bitlathe::studio {

class PlainLabel;

/// A progress bar with what is being done and a Cancel button.
class ActivityBar : public QWidget {
public:
    ActivityBar(const QString& cancel_name, const std::function<void()>& cancel, QWidget* parent = nullptr);

    /// Null hides the bar.
    void show_activity(const Activity* activity);

private:
    PlainLabel* label_;
    QProgressBar* progress_;
};

} // namespace bitlathe::studio
