#pragma once

#include "app/studio/models/workspace.hpp"

#include <QMenu>

namespace bitlathe::studio {

/// Sets the type of the selected tensors. Each entry gives the size that they would have, or why they cannot.
class TypeMenu : public QMenu {
    Q_OBJECT

public:
    TypeMenu(Workspace& workspace, QWidget* parent);

    /// Does nothing if no tensor is selected.
    void offer(const QPoint& global_position);

Q_SIGNALS:
    /// Some of the tensors could not take the type.
    void noticed(const QString& message);

private:
    void fill();
    void choose(const QString& name);
    [[nodiscard]] QString shared_choice() const;

    Workspace& workspace_;
};

} // namespace bitlathe::studio
