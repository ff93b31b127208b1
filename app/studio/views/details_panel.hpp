#pragma once

#include "app/studio/models/facts.hpp"

#include <QScrollArea>

namespace bitlathe::studio {

class FactsView;

/// Describes the model, and the selected tensor.
class DetailsPanel : public QScrollArea {
    Q_OBJECT

public:
    DetailsPanel(const Workspace& workspace, const Runner& runner, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();

    const Workspace& workspace_;
    const Runner& runner_;
    FactsView* model_view_;
    FactsView* tensor_view_;
};

} // namespace bitlathe::studio
