#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>
#include <QPalette>

namespace bitlathe::studio {

/// Colours by meaning. The hues are from Okabe and Ito's palette, which colour-blind eyes can tell apart.
struct Theme {
    QColor surface;
    QColor grid;
    QColor faint_text;
    QColor ours;
    QColor reference;
    QColor lossless;
    QColor warning;
    QColor error;
};

/// Suits the palette, whether that is light or dark.
[[nodiscard]] Theme theme_for(const QPalette& palette);

/// Moves `color` the given share of the way to `towards`.
[[nodiscard]] QColor blend(const QColor& color, const QColor& towards, double share);

[[nodiscard]] QFont small_font(QFont font);
[[nodiscard]] QFont heading_font(QFont font, double scale = 1);

/// An icon from resources/icons/, in its own colours unless a tint is given.
[[nodiscard]] QIcon load_icon(const QString& name, const QColor& tint = {});

} // namespace bitlathe::studio
