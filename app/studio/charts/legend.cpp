#include "app/studio/charts/legend.hpp"

#include "app/studio/charts/marks.hpp"

#include <QPainter>

#include <utility>

namespace bitlathe::studio {
namespace {

constexpr int mark_center = 16;
constexpr int text_start = 26;

} // namespace

void Legend::set_entries(std::vector<SeriesStyle> entries) {
    entries_ = std::move(entries);
    updateGeometry();
    update();
}

QSize Legend::sizeHint() const {
    int total = 0;
    for (const SeriesStyle& entry : entries_) {
        total += entry_width(entry);
    }
    return {total, fontMetrics().height()};
}

void Legend::paintEvent(QPaintEvent* /*event*/) {
    const Theme theme = theme_for(palette());
    QPainter painter(this);
    int left = 0;
    for (const SeriesStyle& entry : entries_) {
        draw_mark(painter, entry.mark, QPointF(left + mark_center, height() / 2.0), theme);
        painter.drawText(rect().adjusted(left + text_start, 0, 0, 0), Qt::AlignVCenter, entry.name);
        left += entry_width(entry);
    }
}

int Legend::entry_width(const SeriesStyle& entry) const {
    return text_start + fontMetrics().horizontalAdvance(entry.name) + 1;
}

} // namespace bitlathe::studio
