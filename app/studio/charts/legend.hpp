#pragma once

#include "app/studio/charts/chart_data.hpp"

#include <QWidget>

#include <vector>

namespace bitlathe::studio {

/// A row of marks and their names.
class Legend : public QWidget {
public:
    using QWidget::QWidget;

    void set_entries(std::vector<SeriesStyle> entries);
    [[nodiscard]] QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] int entry_width(const SeriesStyle& entry) const;

    std::vector<SeriesStyle> entries_;
};

} // namespace bitlathe::studio
