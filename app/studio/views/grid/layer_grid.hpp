#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"

#include <QTimer>
#include <QWidget>

#include <vector>

class QComboBox;

namespace bitlathe::studio {

class DamageShares;
class LayerGridView;
class PlainLabel;
struct Measure;

/// The whole plan, or its errors, as a grid of layers by roles. It does no work while it is hidden.
class LayerGrid : public QWidget {
    Q_OBJECT

public:
    LayerGrid(Workspace& workspace, const Runner& runner, DamageShares& shares, QWidget* parent = nullptr);

Q_SIGNALS:
    /// The user wants to set the type of the selected tensors.
    void type_menu_requested(const QPoint& global_position);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();
    /// Null while the grid shows types.
    [[nodiscard]] const Measure* measure() const;
    [[nodiscard]] bool shows_damage() const;
    [[nodiscard]] QString describe(std::size_t tensor) const;

    Workspace& workspace_;
    const Runner& runner_;
    DamageShares& shares_;
    /// What each entry of the box shows; null for the types.
    std::vector<const Measure*> measures_{nullptr};
    QComboBox* content_box_;
    PlainLabel* hint_;
    LayerGridView* view_;
    /// Those that the view's cells were made for.
    std::vector<std::size_t> tensors_;
    QTimer refresh_timer_;
};

} // namespace bitlathe::studio
