#pragma once

#include <QString>
#include <QStringList>

#include <functional>

class QWidget;

namespace bitlathe::studio {

struct FileRequest {
    enum class Purpose {
        read,
        write,
        /// To name a file that a run will write. The run asks before it replaces anything.
        write_later,
        folder,
    };

    QString title;
    /// Such as `GGUF files (*.gguf)`. A new file without an extension gets the chosen filter's first.
    QStringList filters;
    /// A folder, or the file to suggest.
    QString start;
    Purpose purpose = Purpose::read;
};

/// Does not block. `take` is not called if the user cancels.
void ask_for_file(QWidget* parent, const FileRequest& request,
                  const std::function<void(const QString&)>& take);

/// The same, for one or more files to read.
void ask_for_files(QWidget* parent, const FileRequest& request,
                   const std::function<void(const QStringList&)>& take);

/// One for each format of report, JSON first.
[[nodiscard]] QStringList report_filters();

inline constexpr const char* gguf_filter = "GGUF files (*.gguf)";
inline constexpr const char* recipe_filter = "Recipes (*.txt)";
inline constexpr const char* text_filter = "Text files (*.txt *.raw *.md)";

} // namespace bitlathe::studio
