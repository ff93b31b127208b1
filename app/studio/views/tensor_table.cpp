#include "app/studio/views/tensor_table.hpp"

#include "app/studio/models/facts.hpp"
#include "app/studio/models/tensor_table_model.hpp"
#include "app/studio/views/plain_label.hpp"
#include "app/studio/views/tensor_delegate.hpp"

#include <QBoxLayout>
#include <QCheckBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QShortcut>
#include <QTableView>

#include <algorithm>

namespace bitlathe::studio {

using Column = TensorTableModel::Column;

TensorTable::TensorTable(Workspace& workspace, const Runner& runner, QWidget* parent)
    : QWidget(parent),
      workspace_(workspace),
      proxy_(new TensorFilterModel(this)),
      filter_(new QLineEdit),
      view_(new QTableView) {
    proxy_->setSourceModel(new TensorTableModel(workspace, runner, this));
    set_up_view();

    filter_->setPlaceholderText("Filter by name");
    filter_->setAccessibleName("Filter tensors by name");
    filter_->setClearButtonEnabled(true);
    filter_->setFixedWidth(36 * fontMetrics().averageCharWidth());
    auto* untouched = new QCheckBox("Show tensors that are never quantized");
    auto* summary = new PlainLabel({}, PlainLabel::Tone::heading);
    summary->setObjectName("summary");
    summary->setAlignment(Qt::AlignRight | Qt::AlignVCenter);

    auto* top = new QHBoxLayout;
    top->addWidget(filter_);
    top->addWidget(untouched);
    top->addWidget(summary, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(top);
    layout->addWidget(view_);
    setFocusProxy(view_);

    connect(filter_, &QLineEdit::textChanged, proxy_, &QSortFilterProxyModel::setFilterFixedString);
    connect(untouched, &QCheckBox::toggled, proxy_, &TensorFilterModel::set_shows_untouched);
    connect(new QShortcut(QKeySequence::Find, this), &QShortcut::activated, this,
            [this] { filter_->setFocus(); });
    connect(&workspace, &Workspace::selection_changed, this, &TensorTable::follow_selection);
    connect(&workspace, &Workspace::model_changed, this, &TensorTable::fit_columns);
    connect(&workspace, &Workspace::plan_changed, this,
            [this, summary] { summary->setText(plan_summary(workspace_.plan())); });
}

void TensorTable::set_up_view() {
    view_->setAccessibleName("Tensors");
    view_->setModel(proxy_);
    view_->setItemDelegate(new TensorDelegate(view_));
    view_->setSelectionBehavior(QAbstractItemView::SelectRows);
    view_->setSelectionMode(QAbstractItemView::SingleSelection);
    view_->setEditTriggers(QAbstractItemView::NoEditTriggers);
    view_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    view_->setTabKeyNavigation(false);
    view_->setShowGrid(false);
    view_->setWordWrap(false);
    view_->setAlternatingRowColors(true);
    view_->setSortingEnabled(true);
    view_->sortByColumn(Column::name, Qt::AscendingOrder);
    view_->verticalHeader()->hide();
    view_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 7);
    view_->horizontalHeader()->setHighlightSections(false);
    view_->horizontalHeader()->setMinimumSectionSize(7 * fontMetrics().averageCharWidth());
    view_->horizontalHeader()->setSectionResizeMode(Column::why, QHeaderView::Stretch);

    connect(view_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &TensorTable::publish_selection);
    connect(view_, &QTableView::activated, this, &TensorTable::edit_type);
    connect(view_, &QTableView::clicked, this, [this](const QModelIndex& index) {
        if (index.column() == Column::type) {
            edit_type(index);
        }
    });
}

// Columns keep these widths while types and figures change, so that the table does not shift under the eye.
void TensorTable::fit_columns() {
    filter_->clear();
    const auto width_of = [this](const QString& text) { return fontMetrics().horizontalAdvance(text) + 18; };
    const auto fit = [&](Column column, const QString& sample) {
        const int heading = view_->horizontalHeader()->sectionSizeHint(column);
        view_->setColumnWidth(column, std::max(heading, width_of(sample)));
    };
    for (const Column column : {Column::name, Column::shape, Column::source}) {
        QString longest;
        for (int row = 0; row < proxy_->sourceModel()->rowCount(); ++row) {
            const QString text = proxy_->sourceModel()->index(row, column).data().toString();
            longest = text.size() > longest.size() ? text : longest;
        }
        fit(column, longest);
    }
    fit(Column::type, "IQ2_XXS ▾ ");
    fit(Column::size, "1000.00 MiB");
    fit(Column::mse, "0.00e+00");
    fit(Column::relative_error, "0.00e+00");
    fit(Column::agreement, "99.99%");
}

void TensorTable::edit_type(const QModelIndex& index) {
    const QModelIndex cell = index.siblingAtColumn(Column::type);
    if (cell.flags().testFlag(Qt::ItemIsEditable) && !view_->isPersistentEditorOpen(cell)) {
        view_->setCurrentIndex(cell);
        view_->edit(cell);
    }
}

void TensorTable::publish_selection() {
    const QModelIndexList rows = view_->selectionModel()->selectedRows();
    workspace_.select(rows.isEmpty() ? std::nullopt
                                     : std::optional<std::size_t>(proxy_->mapToSource(rows[0]).row()));
}

void TensorTable::follow_selection() {
    const std::optional<std::size_t> tensor = workspace_.selection();
    if (!tensor) {
        view_->clearSelection();
        return;
    }
    const QModelIndex source = proxy_->sourceModel()->index(static_cast<int>(*tensor), Column::name);
    if (!proxy_->mapFromSource(source).isValid()) {
        filter_->clear();
    }
    const QModelIndex row = proxy_->mapFromSource(source);
    if (!view_->selectionModel()->isRowSelected(row.row())) {
        view_->setCurrentIndex(row);
        view_->scrollTo(row, QAbstractItemView::PositionAtCenter);
    }
}

} // namespace bitlathe::studio
