#pragma once

#include <QString>

#include <cstddef>

namespace bitlathe::studio {

/// What a long job is doing, for a progress bar.
struct Activity {
    QString text;
    std::size_t done = 0;
    /// 0 until it is known.
    std::size_t total = 0;
};

/// One of the engine's phrases, with a capital and a full stop. It must not start with a file's name.
[[nodiscard]] inline QString sentence(const QString& phrase) {
    return phrase.isEmpty() ? phrase : phrase.left(1).toUpper() + phrase.mid(1) + '.';
}

} // namespace bitlathe::studio
