#include "app/studio/views/widgets/confirm.hpp"

#include <QMessageBox>
#include <QPushButton>

namespace bitlathe::studio {

void ask(QWidget* parent, const QString& question, const QString& detail,
         const std::vector<Answer>& answers) {
    auto* box = new QMessageBox(parent);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setIcon(QMessageBox::Question);
    box->setTextFormat(Qt::PlainText);
    box->setText(question + "\n\n" + detail);
    for (const Answer& answer : answers) {
        QObject::connect(box->addButton(answer.verb, QMessageBox::AcceptRole), &QPushButton::clicked, parent,
                         answer.proceed);
    }
    box->setDefaultButton(box->addButton("Go back", QMessageBox::RejectRole));
    box->open();
}

} // namespace bitlathe::studio
