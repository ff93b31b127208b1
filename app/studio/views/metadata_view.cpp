#include "app/studio/views/metadata_view.hpp"

#include "app/studio/models/metadata_model.hpp"
#include "app/studio/views/table/tensor_delegate.hpp"

#include <QBoxLayout>
#include <QFontDatabase>
#include <QHeaderView>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSortFilterProxyModel>
#include <QSplitter>
#include <QTreeView>

namespace bitlathe::studio {

QWidget* make_metadata_view(const Workspace& workspace) {
    auto* page = new QWidget;
    auto* entries = new MetadataModel(workspace, page);
    auto* matching = new QSortFilterProxyModel(page);
    matching->setSourceModel(entries);
    matching->setFilterKeyColumn(-1);
    matching->setFilterCaseSensitivity(Qt::CaseInsensitive);

    const int letter = page->fontMetrics().averageCharWidth();
    auto* filter = new QLineEdit;
    filter->setPlaceholderText("Filter by key or value");
    filter->setAccessibleName("Filter metadata");
    filter->setClearButtonEnabled(true);
    filter->setFixedWidth(36 * letter);

    auto* list = new QTreeView;
    list->setAccessibleName("Metadata");
    list->setModel(matching);
    list->setItemDelegate(new RoomyDelegate(list));
    list->setRootIsDecorated(false);
    list->setUniformRowHeights(true);
    list->setAlternatingRowColors(true);
    list->header()->setStretchLastSection(false);
    list->header()->setSectionResizeMode(MetadataModel::value, QHeaderView::Stretch);
    list->setColumnWidth(MetadataModel::key, 44 * letter);
    list->setColumnWidth(MetadataModel::type, 17 * letter);
    list->setColumnWidth(MetadataModel::change, 20 * letter);

    auto* whole = new QPlainTextEdit;
    whole->setAccessibleName("Whole value");
    whole->setReadOnly(true);
    whole->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    whole->setTabChangesFocus(true);
    whole->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    whole->setPlaceholderText("Choose a key to see its whole value.");

    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->addWidget(list);
    splitter->addWidget(whole);
    splitter->setSizes({300, 90});
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(4, 4, 4, 4);
    layout->setSpacing(4);
    layout->addWidget(filter);
    layout->addWidget(splitter);
    page->setFocusProxy(list);

    QObject::connect(filter, &QLineEdit::textChanged, matching, &QSortFilterProxyModel::setFilterFixedString);
    QObject::connect(entries, &MetadataModel::modelReset, whole, &QPlainTextEdit::clear);
    QObject::connect(
        list->selectionModel(), &QItemSelectionModel::currentRowChanged, whole, [=](const QModelIndex& row) {
            whole->setPlainText(row.isValid() ? entries->full_text(matching->mapToSource(row).row()) : "");
        });
    return page;
}

} // namespace bitlathe::studio
