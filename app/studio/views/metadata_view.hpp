#pragma once

#include "app/studio/models/workspace.hpp"

#include <QWidget>

namespace bitlathe::studio {

/// The model's keys and values in a list that can be searched, over the whole of the chosen value.
[[nodiscard]] QWidget* make_metadata_view(const Workspace& workspace);

} // namespace bitlathe::studio
