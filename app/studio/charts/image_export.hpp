#pragma once

#include <QString>

class QMenu;
class QWidget;

// Pictures of any widget that paints itself. Child widgets, such as buttons, are left out unless they are
// included.
namespace bitlathe::studio {

/// Writes SVG or PNG (at twice the widget's size), as the path's ending says. The file takes its name only
/// when complete. Throws Error, also for any other ending.
void export_image(QWidget& widget, const QString& path);

/// Asks for a file, suggesting one named after the widget's accessible name, and shows any failure.
void ask_and_export_image(QWidget& widget);

/// Adds "Copy image" and "Export as PNG or SVG…". The widget must outlive the menu.
void add_export_actions(QMenu& menu, QWidget& widget);

/// Puts a widget into the pictures of its ancestors, as it would look in a picture of its own.
void include_in_pictures(QWidget& descendant);

/// True while a picture is being taken, so that a paintEvent can leave out its focus frame and hover marks.
[[nodiscard]] bool is_being_exported(const QWidget& widget);

} // namespace bitlathe::studio
