#pragma once

#include <QPushButton>

class QMimeData;

namespace bitlathe::studio {

/// The files among what is being dragged.
[[nodiscard]] QStringList local_files(const QMimeData& data);

/// A push button that triggers an action, and is enabled when that is.
[[nodiscard]] QPushButton* button_for(QAction& action);

/// Shows a file's name, elided to fit. It triggers its one action, or offers a menu of several.
class FileButton : public QPushButton {
    Q_OBJECT

public:
    explicit FileButton(const QList<QAction*>& actions, QWidget* parent = nullptr);

    void show_file(const QString& name, const QString& path);

    [[nodiscard]] QSize sizeHint() const override;
    [[nodiscard]] QSize minimumSizeHint() const override { return sizeHint(); }

Q_SIGNALS:
    /// Only if it has been told to accept drops.
    void dropped(const QString& path);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    QString name_;
};

} // namespace bitlathe::studio
