#pragma once

#include "engine/os/child_process.hpp"

#include <QStringList>

namespace bitlathe::studio::testing {

struct Finished {
    /// -1 if a signal ended it.
    int status = 0;
    /// With its errors.
    QByteArray output;
};

/// Runs a program to its end. After QProcess's vfork, ThreadSanitizer would take the parent for the child.
inline Finished run_program(const QString& path, const QStringList& arguments) {
    std::vector<std::string> words;
    for (const QString& argument : arguments) {
        words.push_back(argument.toStdString());
    }
    os::ChildProcess child{path.toStdString(), words, os::ChildProcess::Reading::output_and_errors};
    const os::Patience patience{.timeout = std::chrono::minutes{2}};
    QByteArray output;
    for (std::string text; child.read_some(text, patience) == os::ChildProcess::Outcome::done;) {
        output += QByteArray::fromStdString(text);
    }
    const std::optional<os::Ending> ending = child.wait(patience);
    return {ending && ending->signal == 0 ? ending->status : -1, output};
}

inline int status_of(const QString& path, const QStringList& arguments) {
    const Finished finished = run_program(path, arguments);
    if (finished.status != 0) {
        qWarning("%s", finished.output.constData());
    }
    return finished.status;
}

} // namespace bitlathe::studio::testing
