#pragma once

#include "app/studio/models/imatrix/coverage_model.hpp"

#include <QWidget>

class QCheckBox;
class QSortFilterProxyModel;

namespace bitlathe::studio {

class ListTable;
class PlainLabel;

/// What the loaded imatrix has and has not seen of the model. It shares the workspace's selection.
class CoverageView : public QWidget {
    Q_OBJECT

public:
    explicit CoverageView(Workspace& workspace, QWidget* parent = nullptr);

Q_SIGNALS:
    /// The user wants to make an imatrix from a text.
    void make_requested();

private:
    void refresh();
    void follow_selection();
    void publish_selection(const QModelIndex& index);

    Workspace& workspace_;
    CoverageModel* model_;
    QSortFilterProxyModel* sorted_;
    PlainLabel* summary_;
    PlainLabel* origin_;
    QCheckBox* gaps_only_;
    ListTable* table_;
    PlainLabel* instead_of_table_;
    bool is_following_ = false;
};

} // namespace bitlathe::studio
