#pragma once

#include "app/studio/charts/chart_data.hpp"

#include <QFrame>

#include <vector>

namespace bitlathe::studio {

class Legend;
class PlainLabel;
class TensorChart;

/// A chart under its title, a line of explanation and a legend.
class ChartCard : public QFrame {
    Q_OBJECT

public:
    ChartCard(const QString& title, ChartStyle style, QWidget* parent = nullptr);

    /// The legend lists only the series that have points.
    void show_series(std::vector<Series> series, const QString& explanation);

    [[nodiscard]] TensorChart& chart() const { return *chart_; }

private:
    ChartStyle style_;
    PlainLabel* explanation_;
    Legend* legend_;
    TensorChart* chart_;
};

} // namespace bitlathe::studio
