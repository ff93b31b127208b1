#pragma once

#include "app/studio/models/evaluate/text_setup.hpp"

#include <QWidget>

namespace bitlathe::studio {

/// Chooses the text, how much of it is read, and llama.cpp's folder.
class TextSetupBar : public QWidget {
public:
    explicit TextSetupBar(TextSetup& setup, QWidget* parent = nullptr);
};

} // namespace bitlathe::studio
