#include "app/studio/views/widgets/buttons.hpp"

#include "app/studio/models/text.hpp"

#include <QAction>
#include <QDropEvent>
#include <QMenu>
#include <QMimeData>
#include <QStyleOptionButton>
#include <QStylePainter>
#include <QUrl>

namespace bitlathe::studio {
namespace {

void enable_with(QPushButton& button, QAction& action) {
    button.setEnabled(action.isEnabled());
    QObject::connect(&action, &QAction::enabledChanged, &button, &QPushButton::setEnabled);
}

} // namespace

QStringList local_files(const QMimeData& data) {
    QStringList paths;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile()) {
            paths.append(url.toLocalFile());
        }
    }
    return paths;
}

QPushButton* button_for(QAction& action) {
    auto* button = new QPushButton(action.icon(), action.text().remove('&'));
    QObject::connect(&action, &QAction::changed, button,
                     [button, &action] { button->setText(action.text().remove('&')); });
    button->setToolTip(action.shortcut().toString(QKeySequence::NativeText));
    enable_with(*button, action);
    QObject::connect(button, &QPushButton::clicked, &action, &QAction::trigger);
    return button;
}

FileButton::FileButton(const QList<QAction*>& actions, QWidget* parent) : QPushButton(parent) {
    enable_with(*this, *actions.front());
    if (actions.size() == 1) {
        connect(this, &QPushButton::clicked, actions.front(), &QAction::trigger);
    } else {
        setMenu(new QMenu(this));
        menu()->addActions(actions);
    }
}

void FileButton::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(local_files(*event->mimeData()).size() == 1);
}

void FileButton::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->accept();
    Q_EMIT dropped(local_files(*event->mimeData()).value(0));
}

// The name is not the button's text, where an ampersand would become a shortcut.
void FileButton::show_file(const QString& name, const QString& path) {
    name_ = name;
    setAccessibleDescription(name);
    setToolTip(plain_tooltip(path));
    update();
}

QSize FileButton::sizeHint() const {
    return {14 * fontMetrics().averageCharWidth(), QPushButton::sizeHint().height()};
}

void FileButton::paintEvent(QPaintEvent* /*event*/) {
    QStylePainter painter(this);
    QStyleOptionButton option;
    initStyleOption(&option);
    painter.drawControl(QStyle::CE_PushButton, option);

    const QRect area = rect().adjusted(8, 0, menu() != nullptr ? -20 : -8, 0);
    painter.drawItemText(area, Qt::AlignVCenter, option.palette, isEnabled(),
                         fontMetrics().elidedText(name_, Qt::ElideMiddle, area.width()),
                         QPalette::ButtonText);
}

} // namespace bitlathe::studio
