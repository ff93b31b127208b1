#include "app/studio/views/widgets/plain_label.hpp"

#include "app/studio/models/text.hpp"
#include "app/studio/theme.hpp"

#include <QPainter>

namespace bitlathe::studio {

PlainLabel::PlainLabel(const QString& text, Tone tone, QWidget* parent) : QLabel(parent), tone_(tone) {
    setTextFormat(Qt::PlainText);
    setText(text);
    if (tone == Tone::heading) {
        setFont(heading_font(font()));
    }
}

void PlainLabel::set_text_and_tooltip(const QString& text) {
    setText(text);
    setToolTip(plain_tooltip(text));
}

QSize PlainLabel::minimumSizeHint() const {
    return {0, QLabel::minimumSizeHint().height()};
}

void PlainLabel::paintEvent(QPaintEvent* event) {
    if (wordWrap()) {
        QLabel::paintEvent(event);
        return;
    }
    QPainter painter(this);
    if (tone_ == Tone::faint) {
        painter.setPen(theme_for(palette()).faint_text);
    }
    // Size hints are rounded, so a text that was given its hinted width can still be a fraction too wide.
    const QString fitted = fontMetrics().elidedText(text(), Qt::ElideMiddle, contentsRect().width() + 1);
    painter.drawText(contentsRect(), static_cast<int>(alignment()), fitted);
}

} // namespace bitlathe::studio
