#include "app/studio/views/widgets/file_dialog.hpp"

#include "app/studio/models/text.hpp"
#include "engine/report/report_file.hpp"

#include <QFileDialog>

namespace bitlathe::studio {
namespace {

QString extension_in(const QString& filter) {
    return filter.section("*.", 1).section(')', 0, 0).section(' ', 0, 0);
}

QFileDialog* make_file_dialog(QWidget* parent, const FileRequest& request) {
    const bool is_folder = request.purpose == FileRequest::Purpose::folder;
    const bool reads = is_folder || request.purpose == FileRequest::Purpose::read;
    auto* dialog = new QFileDialog(parent, request.title, request.start);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setNameFilters(request.filters + QStringList{"All files (*)"});
    dialog->setAcceptMode(reads ? QFileDialog::AcceptOpen : QFileDialog::AcceptSave);
    dialog->setFileMode(is_folder ? QFileDialog::Directory
                        : reads   ? QFileDialog::ExistingFile
                                  : QFileDialog::AnyFile);
    dialog->setOption(QFileDialog::ShowDirsOnly, is_folder);
    dialog->setOption(QFileDialog::DontConfirmOverwrite,
                      request.purpose == FileRequest::Purpose::write_later);
    if (!reads) {
        dialog->setDefaultSuffix(extension_in(request.filters.value(0)));
        QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                         [dialog](const QString& filter) { dialog->setDefaultSuffix(extension_in(filter)); });
    }
    return dialog;
}

} // namespace

// Both connections are queued, so that the dialog has gone before `take` opens another.
void ask_for_file(QWidget* parent, const FileRequest& request,
                  const std::function<void(const QString&)>& take) {
    QFileDialog* dialog = make_file_dialog(parent, request);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent, take, Qt::QueuedConnection);
    dialog->open();
}

void ask_for_files(QWidget* parent, const FileRequest& request,
                   const std::function<void(const QStringList&)>& take) {
    QFileDialog* dialog = make_file_dialog(parent, request);
    dialog->setFileMode(QFileDialog::ExistingFiles);
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, take, Qt::QueuedConnection);
    dialog->open();
}

QStringList report_filters() {
    QStringList filters;
    for (const ReportFormatInfo& format : all_report_formats) {
        filters.append(QString("%1 (*%2)").arg(shown(format.title), shown(format.extension)));
    }
    return filters;
}

} // namespace bitlathe::studio
