#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/tensor_filter_model.hpp"
#include "app/studio/models/workspace.hpp"

#include <QWidget>

class QLineEdit;
class QTableView;

namespace bitlathe::studio {

/// The plan as a table that sorts and filters, under a line with the exact size of the output.
class TensorTable : public QWidget {
    Q_OBJECT

public:
    TensorTable(Workspace& workspace, const Runner& runner, QWidget* parent = nullptr);

private:
    void set_up_view();
    void fit_columns();
    void edit_type(const QModelIndex& index);
    void publish_selection();
    void follow_selection();

    Workspace& workspace_;
    TensorFilterModel* proxy_;
    QLineEdit* filter_;
    QTableView* view_;
};

} // namespace bitlathe::studio
