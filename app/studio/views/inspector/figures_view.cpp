#include "app/studio/views/inspector/figures_view.hpp"

#include "app/studio/charts/image_export.hpp"
#include "app/studio/theme.hpp"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>

#include <numeric>

namespace bitlathe::studio {
namespace {

class FigureDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Theme theme = theme_for(option.palette);
        QStyleOptionViewItem style = option;
        if (index.data(FiguresModel::stands_out_role).toBool()) {
            painter->fillRect(option.rect, blend(theme.reference, theme.surface, 0.72));
            style.font.setUnderline(true); // for eyes that cannot tell the colour
        }
        QRectF bar = option.rect.adjusted(2, 2, -2, -2);
        bar.setLeft(bar.right() - bar.width() * index.data(FiguresModel::bar_role).toDouble());
        painter->fillRect(bar, blend(theme.ours, theme.surface, 0.76));
        QStyledItemDelegate::paint(painter, style, index);
    }
};

} // namespace

FiguresView::FiguresView(const QString& name) : model_(new FiguresModel(this)) {
    setAccessibleName(name);
    setModel(model_);
    setItemDelegate(new FigureDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 5);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setSectionsClickable(false);
    include_in_pictures(*viewport());
    include_in_pictures(*horizontalHeader()->viewport());
}

void FiguresView::show_figures(Figures figures, const QString& message) {
    // Measuring each column's longest text is far quicker than having Qt lay out every cell.
    constexpr int padding = 16;
    least_widths_.clear();
    for (qsizetype column = 0; column < figures.headers.size(); ++column) {
        QString longest;
        for (const std::vector<Figures::Entry>& row : figures.rows) {
            longest = row[column].text.size() > longest.size() ? row[column].text : longest;
        }
        least_widths_.push_back(
            padding + std::max(fontMetrics().horizontalAdvance(longest),
                               horizontalHeader()->fontMetrics().horizontalAdvance(figures.headers[column])));
    }
    message_ = figures.rows.empty() ? message : QString();
    model_->set_figures(std::move(figures));
    share_out_width();
    viewport()->update();
}

void FiguresView::show_row(std::optional<int> row) {
    if (!row) {
        selectionModel()->clear();
    } else if (!selectionModel()->isRowSelected(*row)) {
        setCurrentIndex(model_->index(*row, 0));
        scrollTo(currentIndex(), PositionAtCenter);
    }
}

void FiguresView::share_out_width() {
    const auto columns = static_cast<int>(least_widths_.size());
    const int spare =
        std::max(0, viewport()->width() - std::accumulate(least_widths_.begin(), least_widths_.end(), 0));
    for (int column = 0; column < columns; ++column) {
        setColumnWidth(column, least_widths_[column] + (spare + column) / columns);
    }
}

void FiguresView::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    QPainter painter(viewport());
    painter.setPen(theme_for(palette()).faint_text);
    painter.drawText(viewport()->rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap,
                     message_);
}

void FiguresView::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    share_out_width();
}

void FiguresView::keyPressEvent(QKeyEvent* event) {
    if (!event->matches(QKeySequence::Copy)) {
        QTableView::keyPressEvent(event);
        return;
    }
    QString text;
    for (int row = -1; row < model_->rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < model_->columnCount(); ++column) {
            const QVariant cell = row < 0 ? model_->headerData(column, Qt::Horizontal, Qt::DisplayRole)
                                          : model_->index(row, column).data();
            cells.append(cell.toString().simplified());
        }
        text += cells.join('\t') + '\n';
    }
    QApplication::clipboard()->setText(text);
}

} // namespace bitlathe::studio
