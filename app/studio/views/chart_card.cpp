#include "app/studio/views/chart_card.hpp"

#include "app/studio/charts/legend.hpp"
#include "app/studio/charts/tensor_chart.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QBoxLayout>

#include <utility>

namespace bitlathe::studio {

ChartCard::ChartCard(const QString& title, ChartStyle style, QWidget* parent)
    : QFrame(parent),
      style_(std::move(style)),
      explanation_(new PlainLabel({}, PlainLabel::Tone::faint)),
      legend_(new Legend),
      chart_(new TensorChart(style_)) {
    setFrameShape(QFrame::StyledPanel);
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);
    chart_->setAccessibleName(title);
    chart_->setMinimumSize(260, 130);

    auto* top = new QHBoxLayout;
    top->addWidget(new PlainLabel(title, PlainLabel::Tone::heading), 1);
    top->addWidget(legend_);
    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(10, 6, 10, 0);
    heading->setSpacing(1);
    heading->addLayout(top);
    heading->addWidget(explanation_);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(1, 1, 1, 1);
    layout->setSpacing(0);
    layout->addLayout(heading);
    layout->addWidget(chart_, 1);
}

void ChartCard::show_series(std::vector<Series> series, const QString& explanation) {
    std::vector<SeriesStyle> entries;
    for (std::size_t index = 0; index < series.size(); ++index) {
        if (!series[index].empty()) {
            entries.push_back(style_.series[index]);
        }
    }
    legend_->set_entries(std::move(entries));
    explanation_->setText(explanation);
    chart_->setAccessibleDescription(explanation);
    chart_->set_series(std::move(series));
}

} // namespace bitlathe::studio
