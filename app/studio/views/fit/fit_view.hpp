#pragma once

#include "app/studio/models/fit/fit_session.hpp"

#include <QWidget>

class QLineEdit;
class QMenu;
class QPushButton;
class QSlider;

namespace bitlathe::studio {

class ActivityBar;
class Chart;
class PlainLabel;

/// A size slider along the curve of size against estimated damage. It estimates once it is shown, and changes
/// the plan only when the user picks a size.
class FitView : public QWidget {
public:
    explicit FitView(Workspace& workspace, QWidget* parent = nullptr);

    /// Whether closing would lose work.
    [[nodiscard]] bool is_busy() const { return session_.is_calibrating(); }
    [[nodiscard]] FitSession& session() { return session_; }

protected:
    bool event(QEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    [[nodiscard]] QMenu* make_calibration_menu();
    void connect_chart();
    void refresh();
    void explain();
    void place_slider();
    /// The sizes at the slider's ends, which follow the chart's zoom.
    [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> slider_ends() const;

    Workspace& workspace_;
    FitSession session_;
    QLineEdit* target_;
    QPushButton* types_button_;
    QPushButton* calibration_button_;
    QPushButton* remove_button_;
    QPushButton* retry_button_;
    Chart* chart_;
    QSlider* slider_;
    ActivityBar* activity_bar_;
    PlainLabel* summary_;
    PlainLabel* why_;
    bool is_wheeling_ = false;
};

} // namespace bitlathe::studio
