#pragma once

#include "app/studio/charts/chart.hpp"
#include "app/studio/models/inspector/inspector.hpp"

#include <QWidget>

class QComboBox;
class QHBoxLayout;
class QToolButton;
class QVBoxLayout;

// What the inspector's pages are built from.
namespace bitlathe::studio {

class PlainLabel;

/// A row of controls over something to look at.
class InspectorPage : public QWidget {
    Q_OBJECT

public:
    explicit InspectorPage(Inspector& inspector);

    /// What to take a picture of.
    [[nodiscard]] virtual QWidget& picture() const = 0;

Q_SIGNALS:
    /// The user wants to see the picked weight on the map, or its block.
    void map_requested();
    void block_requested();

protected:
    /// Brings the page up to date. A hidden page is not asked until it is shown.
    virtual void refresh() = 0;
    void refresh_if_shown();
    void refresh_on(std::initializer_list<void (Inspector::*)()> changes);
    void showEvent(QShowEvent* event) override;

    [[nodiscard]] Inspector& inspector() const { return inspector_; }
    [[nodiscard]] QHBoxLayout& controls() const { return *controls_; }
    /// These three go at the end of the controls. A choice refreshes the page.
    QToolButton* add_button(const QString& text, const QString& name, const QString& tip,
                            const std::function<void()>& act);
    QComboBox* add_choice(const QString& name, const QStringList& entries);
    /// Takes the room that the other controls leave.
    PlainLabel* add_remark();
    void set_content(QWidget* content);
    /// What is on show, and whether it is only a sample.
    [[nodiscard]] QString caption() const;

    [[nodiscard]] static Chart* make_chart(const QString& name,
                                           Chart::Picking picking = Chart::Picking::nearest_column);
    static void show_plot(Chart& chart, const QString& title, plot::Plot plot);

private:
    Inspector& inspector_;
    QVBoxLayout* layout_;
    QHBoxLayout* controls_;
};

/// Widgets side by side or one above the other, which are exported as one picture with a caption.
class Sheet : public QWidget {
public:
    Sheet(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& parts);

    void set_caption(const QString& text);

private:
    PlainLabel* caption_;
};

} // namespace bitlathe::studio
