#pragma once

#include "app/studio/models/fit/fit_session.hpp"

class QWidget;

// Neither dialog blocks.
namespace bitlathe::studio {

/// Ticks the types that a fit may use. Each tick takes effect at once.
void choose_fit_types(FitSession& session, QWidget* parent);

/// Asks for a text and for where to save, says what calibrating costs, and starts it.
void set_up_calibration(FitSession& session, const Workspace& workspace, QWidget* parent);

} // namespace bitlathe::studio
