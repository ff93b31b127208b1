#include <QTemporaryDir>

namespace {

/// Keeps every studio test off the screen, and away from the user's settings and cache.
struct Isolation {
    QTemporaryDir home;

    Isolation() {
        qputenv("XDG_CONFIG_HOME", home.filePath("config").toUtf8());
        qputenv("XDG_CACHE_HOME", home.filePath("cache").toUtf8());
        if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
            qputenv("QT_QPA_PLATFORM", "offscreen");
        }
    }
};

const Isolation isolation;

} // namespace
