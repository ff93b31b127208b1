#pragma once

#include "app/studio/models/workspace.hpp"

#include <QStringList>

// The files that were used last, kept in the user's settings.
namespace bitlathe::studio {

/// Newest first, as absolute paths.
[[nodiscard]] QStringList recent_files(FileRole role);
void remember_file(FileRole role, const QString& path);
void forget_recent_files();

} // namespace bitlathe::studio
