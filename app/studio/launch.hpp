#pragma once

#include "app/studio/models/runner.hpp"
#include "app/studio/models/workspace.hpp"

#include <QObject>
#include <QStringList>

#include <optional>

namespace bitlathe::studio {

struct LaunchOptions {
    QString model;
    QString imatrix;
    std::optional<QString> reference;
    std::optional<Mix> mix;
    std::optional<QString> device;
    QString output;
    bool run = false;
    QString screenshot;
};

/// Exits the process for --help, --version and unknown flags. Throws Error for a bad value.
[[nodiscard]] LaunchOptions parse_options(const QStringList& arguments);

/// Does what the command line asked: loads the files, then runs if it was told to.
class Launch : public QObject {
    Q_OBJECT

public:
    Launch(const LaunchOptions& options, Workspace& workspace, Runner& runner);

Q_SIGNALS:
    /// Emitted once, from the event loop, when nothing is left to do.
    void finished(const QStringList& errors);

private:
    enum class Step { loading, running, finished };

    void advance();

    Workspace& workspace_;
    Runner& runner_;
    bool run_;
    Step step_ = Step::loading;
    QStringList errors_;
};

} // namespace bitlathe::studio
