#include "app/studio/views/welcome_page.hpp"

#include "app/studio/theme.hpp"
#include "app/studio/views/buttons.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QBoxLayout>

namespace bitlathe::studio {

QWidget* make_welcome_page(Commands& commands) {
    auto* page = new QFrame;
    page->setFrameShape(QFrame::StyledPanel);
    page->setBackgroundRole(QPalette::Base);
    page->setAutoFillBackground(true);

    auto* icon = new QLabel;
    icon->setPixmap(load_icon("bitlathe").pixmap(96));
    auto* title = new QLabel("Quantize a model, and see what each tensor lost");
    title->setFont(heading_font(page->font(), 1.5));
    auto* advice =
        new PlainLabel("Open a GGUF file in F32, F16 or BF16. Only its header is read until you run.",
                       PlainLabel::Tone::faint);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    buttons->addWidget(button_for(commands.open_model));
    buttons->addWidget(button_for(commands.open_demo));
    buttons->addStretch();

    auto* layout = new QVBoxLayout(page);
    layout->setSpacing(14);
    layout->addStretch(2);
    layout->addWidget(icon, 0, Qt::AlignHCenter);
    layout->addWidget(title, 0, Qt::AlignHCenter);
    layout->addWidget(advice, 0, Qt::AlignHCenter);
    layout->addLayout(buttons);
    layout->addStretch(3);
    return page;
}

} // namespace bitlathe::studio
