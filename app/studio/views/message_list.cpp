#include "app/studio/views/message_list.hpp"

#include "app/studio/theme.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QBoxLayout>
#include <QToolButton>

#include <algorithm>

namespace bitlathe::studio {

MessageList::MessageList(QWidget* parent) : QScrollArea(parent) {
    setAccessibleName("Errors and warnings");
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    hide();
}

void MessageList::add_event(const Message& message) {
    events_.removeAll(message);
    events_.prepend(message);
    rebuild();
}

void MessageList::clear_events() {
    events_.clear();
    rebuild();
}

void MessageList::set_standing(const QList<Message>& messages) {
    if (messages != standing_) {
        standing_ = messages;
        rebuild();
    }
}

void MessageList::resizeEvent(QResizeEvent* event) {
    QScrollArea::resizeEvent(event);
    fit_height();
}

void MessageList::rebuild() {
    auto* rows = new QWidget;
    auto* layout = new QVBoxLayout(rows);
    layout->setContentsMargins({});
    layout->setSpacing(1);
    for (const Message& message : events_) {
        layout->addWidget(make_row(message, true));
    }
    for (const Message& message : standing_) {
        layout->addWidget(make_row(message, false));
    }
    setWidget(rows);
    setVisible(layout->count() > 0);
    fit_height();
}

void MessageList::fit_height() {
    if (widget() != nullptr) {
        const int tallest = 6 * fontMetrics().height();
        setFixedHeight(std::clamp(widget()->heightForWidth(viewport()->width()), 0, tallest));
    }
}

QWidget* MessageList::make_row(const Message& message, bool dismissible) {
    const Theme theme = theme_for(palette());
    const QColor accent = message.is_error ? theme.error : theme.warning;

    auto* row = new QWidget;
    QPalette tinted = palette();
    tinted.setColor(QPalette::Window, blend(accent, theme.surface, 0.84));
    row->setPalette(tinted);
    row->setAutoFillBackground(true);

    auto* icon = new QLabel;
    icon->setPixmap(load_icon(message.is_error ? "error" : "warning", accent).pixmap(16));
    icon->setAccessibleName(message.is_error ? "Error" : "Warning");
    auto* text = new PlainLabel(message.text);
    text->setWordWrap(true);
    text->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins(10, 4, 6, 4);
    layout->addWidget(icon);
    layout->addWidget(text, 1);
    if (dismissible) {
        auto* dismiss = new QToolButton;
        dismiss->setAutoRaise(true);
        dismiss->setIcon(load_icon("close", theme.faint_text));
        dismiss->setAccessibleName("Dismiss");
        layout->addWidget(dismiss);
        const auto remove = [this, message] {
            events_.removeAll(message);
            rebuild();
        };
        // Queued, because rebuilding deletes the button.
        connect(dismiss, &QToolButton::clicked, this, remove, Qt::QueuedConnection);
    }
    return row;
}

} // namespace bitlathe::studio
