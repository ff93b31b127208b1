#pragma once

#include "app/studio/charts/chart_data.hpp"
#include "app/studio/theme.hpp"

class QPainter;

namespace bitlathe::studio {

[[nodiscard]] QColor color_of(Mark mark, const Theme& theme);

/// Draws the mark as a legend shows it.
void draw_mark(QPainter& painter, Mark mark, const QPointF& center, const Theme& theme);

} // namespace bitlathe::studio
