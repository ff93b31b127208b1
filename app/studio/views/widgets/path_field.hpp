#pragma once

#include "app/studio/views/widgets/file_dialog.hpp"

#include <QLineEdit>

class QFormLayout;

namespace bitlathe::studio {

/// A path to type, or to pick with the button beside it.
class PathField : public QLineEdit {
public:
    /// Adds a row to the form. `label` may hold a mnemonic.
    PathField(QFormLayout& form, const QString& label, FileRequest::Purpose purpose,
              const QStringList& filters = {});

    /// With `~/` as the home folder.
    [[nodiscard]] QString path() const;
};

} // namespace bitlathe::studio
