#pragma once

#include "app/studio/views/commands.hpp"

#include <QWidget>

namespace bitlathe::studio {

/// What the window shows until a model is open.
[[nodiscard]] QWidget* make_welcome_page(Commands& commands);

} // namespace bitlathe::studio
