#pragma once

#include <QLabel>

namespace bitlathe::studio {

/// A label that never reads its text as HTML. Use it for anything that a file or a user supplied.
class PlainLabel : public QLabel {
    Q_OBJECT

public:
    enum class Tone { normal, faint, heading };

    /// Unless it wraps words, it elides the middle of a text that does not fit.
    explicit PlainLabel(const QString& text = {}, Tone tone = Tone::normal, QWidget* parent = nullptr);

    /// For a text that may be elided.
    void set_text_and_tooltip(const QString& text);

    [[nodiscard]] QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Tone tone_;
};

} // namespace bitlathe::studio
