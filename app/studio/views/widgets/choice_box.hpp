#pragma once

#include "app/studio/models/choices.hpp"

#include <QComboBox>

namespace bitlathe::studio {

/// A picker whose list describes each entry, or says why it is disabled.
class ChoiceBox : public QComboBox {
    Q_OBJECT

public:
    static constexpr int detail_role = Qt::AccessibleDescriptionRole;

    explicit ChoiceBox(QWidget* parent = nullptr);

    void set_choices(const Choices& choices);
    /// Adds the name if it is not among the choices.
    void set_current(const QString& name);

    void showPopup() override;

protected:
    void changeEvent(QEvent* event) override;

private:
    void follow_style();

    QString style_name_;
};

} // namespace bitlathe::studio
