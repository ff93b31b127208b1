#include "app/studio/models/llama_folder.hpp"

#include <QSettings>

namespace bitlathe::studio {
namespace {

constexpr const char* llama_folder_key = "llama/folder";

} // namespace

QString llama_folder() {
    return QSettings().value(llama_folder_key).toString();
}

void remember_llama_folder(const QString& folder) {
    QSettings().setValue(llama_folder_key, folder);
}

} // namespace bitlathe::studio
