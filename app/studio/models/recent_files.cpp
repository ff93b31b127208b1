#include "app/studio/models/recent_files.hpp"

#include <QFileInfo>
#include <QSettings>

#include <array>

namespace bitlathe::studio {
namespace {

const char* key_for(FileRole role) {
    constexpr std::array keys{"recent/models", "recent/imatrices", "recent/references"};
    return keys.at(static_cast<std::size_t>(role));
}

} // namespace

QStringList recent_files(FileRole role) {
    return QSettings().value(key_for(role)).toStringList();
}

void remember_file(FileRole role, const QString& path) {
    constexpr qsizetype most = 8;
    const QString absolute = QFileInfo(path).absoluteFilePath();
    QStringList paths = recent_files(role);
    paths.removeAll(absolute);
    paths.prepend(absolute);
    QSettings().setValue(key_for(role), paths.mid(0, most));
}

void forget_recent_files() {
    QSettings().remove("recent");
}

} // namespace bitlathe::studio
