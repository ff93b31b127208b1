#pragma once

#include "app/studio/models/evaluate/activity.hpp"
#include "app/studio/models/evaluate/text_setup.hpp"

#include <QFileDialog>
#include <QWidget>

class QProgressBar;

// Parts that the evaluate and fit views share.
namespace bitlathe::studio {

class PlainLabel;

/// Chooses the text, how much of it is read, and llama.cpp's folder.
class TextSetupBar : public QWidget {
public:
    explicit TextSetupBar(TextSetup& setup, QWidget* parent = nullptr);
};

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

/// As ask_for_file(), for a folder or for several files.
void ask_for_files(QWidget* parent, const QString& title, QFileDialog::FileMode mode, const QString& filter,
                   const std::function<void(const QStringList&)>& use);

} // namespace bitlathe::studio
