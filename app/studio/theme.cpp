#include "app/studio/theme.hpp"

#include <QPainter>
#include <QPixmap>
#include <QSvgRenderer>

#include <cmath>

namespace bitlathe::studio {

Theme theme_for(const QPalette& palette) {
    const QColor surface = palette.color(QPalette::Active, QPalette::Base);
    const QColor text = palette.color(QPalette::Active, QPalette::Text);
    const bool dark = surface.lightness() < text.lightness();
    return {
        .surface = surface,
        .grid = blend(text, surface, 0.88),
        .faint_text = blend(text, surface, 0.42),
        .ours = QColor(dark ? 0x56B4E9 : 0x0072B2),
        .reference = QColor(0xE69F00),
        .lossless = QColor(0x009E73),
        .warning = QColor(0xE69F00),
        .error = QColor(0xD55E00),
    };
}

QColor blend(const QColor& color, const QColor& towards, double share) {
    const auto mix = [share](float from, float to) { return std::lerp(from, to, static_cast<float>(share)); };
    return QColor::fromRgbF(mix(color.redF(), towards.redF()), mix(color.greenF(), towards.greenF()),
                            mix(color.blueF(), towards.blueF()));
}

QFont small_font(QFont font) {
    font.setPointSizeF(font.pointSizeF() * 0.9);
    return font;
}

QFont heading_font(QFont font, double scale) {
    font.setPointSizeF(font.pointSizeF() * scale);
    font.setBold(true);
    return font;
}

QIcon load_icon(const QString& name, const QColor& tint) {
    QSvgRenderer renderer(QString(":/icons/%1.svg").arg(name));
    QIcon icon;
    for (const int size : {16, 32, 64, 192}) {
        QPixmap pixmap(size, size);
        pixmap.fill(Qt::transparent);
        QPainter painter(&pixmap);
        renderer.render(&painter);
        if (tint.isValid()) {
            painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
            painter.fillRect(pixmap.rect(), tint);
        }
        painter.end();
        icon.addPixmap(pixmap);
    }
    return icon;
}

} // namespace bitlathe::studio
