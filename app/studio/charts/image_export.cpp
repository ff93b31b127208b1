#include "app/studio/charts/image_export.hpp"

#include "app/studio/views/widgets/file_dialog.hpp"
#include "engine/error.hpp"
#include "engine/os/output_file.hpp"
#include "engine/text.hpp"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>
#include <QMessageBox>
#include <QPainter>
#include <QRegularExpression>
#include <QSvgGenerator>

namespace bitlathe::studio {
namespace {

constexpr const char* exporting_property = "bitlathe_exporting";
constexpr const char* included_property = "bitlathe_in_pictures";

void paint_into(QPaintDevice& device, QWidget& widget) {
    QPainter painter(&device);
    for (QWidget* part : QList{&widget} + widget.findChildren<QWidget*>()) {
        if (part == &widget || (part->property(included_property).toBool() && part->isVisibleTo(&widget))) {
            painter.save();
            painter.translate(part->mapTo(&widget, QPoint()));
            part->setProperty(exporting_property, true);
            part->render(&painter, {}, {}, QWidget::DrawWindowBackground);
            part->setProperty(exporting_property, false);
            painter.restore();
        }
    }
}

QImage take_picture(QWidget& widget) {
    constexpr int scale = 2;
    QImage image(widget.size() * scale, QImage::Format_RGB32);
    image.setDevicePixelRatio(scale);
    paint_into(image, widget);
    return image;
}

QString suggested_name(const QWidget& widget) {
    const QStringList words =
        widget.accessibleName().toLower().split(QRegularExpression("[^a-z0-9_]+"), Qt::SkipEmptyParts);
    return words.isEmpty() ? "chart" : words.join('-').left(80);
}

} // namespace

void export_image(QWidget& widget, const QString& path) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (path.endsWith(".svg", Qt::CaseInsensitive)) {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setSize(widget.size());
        svg.setViewBox(widget.rect());
        svg.setResolution(widget.logicalDpiY());
        paint_into(svg, widget);
    } else if (!path.endsWith(".png", Qt::CaseInsensitive)) {
        throw Error(printable(path.toStdString()) + ": a picture's name must end in .png or .svg");
    } else if (!take_picture(widget).save(&buffer, "PNG")) {
        throw Error(printable(path.toStdString()) + ": the picture could not be made");
    }
    os::write_whole_file(path.toStdString(), buffer.data().toStdString());
}

void ask_and_export_image(QWidget& widget) {
    const FileRequest request{"Export picture",
                              {"PNG image (*.png)", "SVG drawing (*.svg)"},
                              suggested_name(widget),
                              FileRequest::Purpose::write};
    ask_for_file(&widget, request, [&widget](const QString& path) {
        try {
            export_image(widget, path);
        } catch (const Error& error) {
            auto* box = new QMessageBox(QMessageBox::Warning, "Export picture", error.what(), QMessageBox::Ok,
                                        &widget);
            box->setTextFormat(Qt::PlainText);
            box->setAttribute(Qt::WA_DeleteOnClose);
            box->open();
        }
    });
}

void add_export_actions(QMenu& menu, QWidget& widget) {
    menu.addAction("&Copy image", &widget,
                   [&widget] { QGuiApplication::clipboard()->setImage(take_picture(widget)); });
    menu.addAction("&Export as PNG or SVG…", &widget, [&widget] { ask_and_export_image(widget); });
}

void include_in_pictures(QWidget& descendant) {
    descendant.setProperty(included_property, true);
}

bool is_being_exported(const QWidget& widget) {
    return widget.property(exporting_property).toBool();
}

} // namespace bitlathe::studio
