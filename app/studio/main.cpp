#include "app/studio/launch.hpp"
#include "app/studio/views/main_window.hpp"

#include <QApplication>

#include <cstdio>
#include <cstdlib>

namespace bitlathe::studio {
namespace {

void print_error(const QString& message) {
    std::fprintf(stderr, "bitlathe-studio: %s\n", qUtf8Printable(message));
}

bool lacks_display() {
#ifdef Q_OS_LINUX
    return qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
           qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
#else
    return false;
#endif
}

void save_screenshot_and_exit(QWidget& window, const QString& path, QStringList errors) {
    // Layouts and charts settle through events, each of which can post the next.
    for (int pass = 0; pass < 4; ++pass) {
        QCoreApplication::processEvents();
    }
    if (!window.grab().save(path, "PNG")) {
        errors.append("cannot write the screenshot " + path);
    }
    for (const QString& error : errors) {
        print_error(error);
    }
    QCoreApplication::exit(errors.isEmpty() ? EXIT_SUCCESS : EXIT_FAILURE);
}

int show_studio(int& argc, char** argv) {
    // Qt would abort without a display, and neither --help nor --screenshot needs one.
    const bool headless = lacks_display();
    if (headless) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
    }
    const QApplication application(argc, argv);
    QApplication::setApplicationName("bitlathe-studio");
    QApplication::setApplicationDisplayName("Bitlathe");
    QApplication::setApplicationVersion(BITLATHE_VERSION);
    QApplication::setDesktopFileName("bitlathe-studio");

    const LaunchOptions options = parse_options(QApplication::arguments());
    if (headless && options.screenshot.isEmpty()) {
        throw Error("there is no display; `bitlathe quantize` works without one");
    }

    Workspace workspace;
    Runner runner(workspace);
    MainWindow window(workspace, runner);
    window.show();
    const Launch launch(options, workspace, runner);
    if (!options.screenshot.isEmpty()) {
        QObject::connect(&launch, &Launch::finished, &window, [&](const QStringList& errors) {
            save_screenshot_and_exit(window, options.screenshot, errors);
        });
    }
    return QApplication::exec();
}

} // namespace
} // namespace bitlathe::studio

int main(int argc, char** argv) {
    try {
        return bitlathe::studio::show_studio(argc, argv);
    } catch (const std::exception& error) {
        bitlathe::studio::print_error(error.what());
        return EXIT_FAILURE;
    }
}
