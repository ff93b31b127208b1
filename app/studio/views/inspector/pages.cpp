#include "app/studio/views/inspector/pages.hpp"

#include "app/studio/charts/chart.hpp"
#include "app/studio/models/inspector/wording.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/models/workspace.hpp"
#include "app/studio/views/inspector/error_map.hpp"
#include "app/studio/views/inspector/map_legend.hpp"
#include "app/studio/views/inspector/plots.hpp"
#include "app/studio/views/plain_label.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QFontDatabase>
#include <QScopedValueRollback>
#include <QToolButton>

#include <cmath>

namespace bitlathe::studio {
namespace {

using inspect::Layer;
using inspect::Quantity;

Chart* make_chart(const QString& name, Chart::Picking picking = Chart::Picking::nearest_column) {
    auto* chart = new Chart;
    chart->setAccessibleName(name);
    chart->set_picking(picking);
    return chart;
}

void show_plot(Chart& chart, const QString& title, plot::Plot plot) {
    plot.title = title;
    chart.set_plot(std::move(plot));
}

/// Takes the room that the controls leave.
PlainLabel* add_remark(QHBoxLayout& controls) {
    auto* label = new PlainLabel;
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    label->setContentsMargins(4, 0, 4, 0);
    controls.addWidget(label, 1);
    return label;
}

void set_remark(PlainLabel& label, const QString& text) {
    label.setText(text);
    label.setToolTip(plain_tooltip(text));
}

QString caption_of(const Inspector& inspector) {
    const inspect::Survey* survey = inspector.survey();
    return joined({survey != nullptr ? sample_text(survey->map) : QString(), subject_text(inspector)});
}

class MapPage : public InspectorPage {
public:
    MapPage(Inspector& inspector, ErrorMap* map) : InspectorPage(inspector), map_(map) {
        QStringList names;
        for (int layer = 0; layer <= static_cast<int>(Layer::differing); ++layer) {
            names.append(layer_name(static_cast<Layer>(layer)));
        }
        connect(add_choice("Map layer", names), &QComboBox::currentIndexChanged, map,
                [map](int layer) { map->set_layer(static_cast<Layer>(layer)); });
        controls().addSpacing(8);
        out_ = add_button("−", "Zoom out", "Zoom out (-)", [map] { map->zoom_by(0.5); });
        in_ = add_button("+", "Zoom in", "Zoom in (+)", [map] { map->zoom_by(2); });
        whole_ = add_button("All", "Show the whole tensor", "Show the whole tensor (0)",
                            [map] { map->show_whole(); });
        controls().addStretch();

        MapLegend* legend = &map->legend();
        controls().addWidget(new PlainLabel("Colours", PlainLabel::Tone::faint));
        add_button("Fit", "Fit the colours", "Fit the colours to the bulk of what is in view",
                   [legend] { legend->fit(); });
        add_button("Reset", "Reset the colours", "Spread the colours over every value in view",
                   [legend] { legend->reset(); });
        QToolButton* lock =
            add_button("Lock", "Lock the colours",
                       "Keep this range while zooming, and for other tensors and types", [] {});
        lock->setCheckable(true);
        connect(lock, &QToolButton::toggled, legend, &MapLegend::set_locked);

        set_content(map);
        connect(map, &ErrorMap::view_changed, this, &MapPage::refresh);
        connect(map, &ErrorMap::block_requested, this, &InspectorPage::block_requested);
    }

    QWidget& picture() const override { return *map_; }

private:
    void refresh() override {
        const bool has_map = inspector().survey() != nullptr;
        // A button that is disabled under the keyboard would lose the focus to whatever comes next.
        for (const auto& [button, is_useful] : {std::pair{out_, !map_->viewport().shows_whole()},
                                                {in_, !map_->viewport().is_deepest()},
                                                {whole_, !map_->viewport().shows_whole()}}) {
            if (!is_useful && button->hasFocus()) {
                map_->setFocus();
            }
            button->setEnabled(has_map && is_useful);
        }
    }

    ErrorMap* map_;
    QToolButton* out_;
    QToolButton* in_;
    QToolButton* whole_;
};

class HistogramPage : public InspectorPage {
public:
    explicit HistogramPage(Inspector& inspector)
        : InspectorPage(inspector),
          height_(add_choice("Height of the bins", {"Count", "Share of error"})),
          scale_(add_choice("Scale of the bins", {"Log", "Linear"})),
          remark_(add_remark(controls())),
          clear_(add_button("Clear", "Clear the marked range", "Mark no weights (Escape)",
                            [&inspector] { inspector.set_brush({}); })),
          sheet_(new Sheet("Histograms", Qt::Horizontal, {values_, errors_})) {
        set_content(sheet_);
        for (Chart* chart : {values_, errors_}) {
            chart->set_brushing(true);
            connect(chart, &Chart::brushed, this,
                    [this, chart](double low, double high) { brush(*chart, low, high); });
            connect(chart, &Chart::brush_cleared, this, [&inspector] { inspector.set_brush({}); });
            connect(chart, &Chart::zoom_changed, this, &HistogramPage::refresh_if_shown);
            connect(&inspector, &Inspector::subject_changed, chart, [chart] { chart->set_zoom({}); });
        }
        refresh_on({&Inspector::survey_changed, &Inspector::brush_changed});
    }

    QWidget& picture() const override { return *sheet_; }

private:
    /// Takes in whole bins, so that the count is the sum of those that look marked.
    void brush(const Chart& chart, double low, double high) {
        if (!chart.plot().series.empty()) {
            const double width = chart.plot().series.front().width;
            inspector().set_brush({{&chart == errors_ ? Quantity::error : Quantity::source,
                                    std::floor(low / width) * width, std::ceil(high / width) * width}});
        }
        refresh();
    }

    void refresh() override {
        const inspect::Survey* survey = inspector().survey();
        const std::optional<inspect::Brush>& brush = inspector().brush();
        for (Chart* chart : {values_, errors_}) {
            const bool of_error = chart == errors_;
            const HistogramStyle style{height_->currentIndex() == 1, scale_->currentIndex() == 0,
                                       chart->zoom()};
            show_plot(*chart, of_error ? "Error" : "Weights",
                      survey != nullptr ? histogram_plot(*survey, of_error, style)
                                        : plot::Plot{.message = inspector().absence()});
            const bool is_brushed = brush && (brush->quantity == Quantity::error) == of_error;
            chart->set_brush(is_brushed ? std::optional<plot::Range>{{brush->low, brush->high}}
                                        : std::nullopt);
        }
        clear_->setVisible(brush.has_value());
        set_remark(*remark_, survey == nullptr        ? QString()
                             : !brush                 ? "Drag across a range to find its weights"
                             : survey->brush == brush ? brush_text(*survey)
                                                      : "Finding the weights…");
        sheet_->set_caption(caption_of(inspector()));
    }

    QComboBox* height_;
    QComboBox* scale_;
    PlainLabel* remark_;
    QToolButton* clear_;
    Chart* values_ = make_chart("Histogram of the weights");
    Chart* errors_ = make_chart("Histogram of the error");
    Sheet* sheet_;
};

class ColumnPage : public InspectorPage {
public:
    explicit ColumnPage(Inspector& inspector)
        : InspectorPage(inspector),
          sheet_(new Sheet("Error and importance by column", Qt::Vertical, {errors_, importance_})) {
        controls().setContentsMargins({});
        set_content(sheet_);
        for (Chart* chart : {errors_, importance_}) {
            Chart* other = chart == errors_ ? importance_ : errors_;
            chart->set_describer([this](plot::PointIndex index) { return describe(index.point); });
            connect(chart, &Chart::zoom_changed, other, [chart, other] { other->set_zoom(chart->zoom()); });
            connect(chart, &Chart::point_clicked, this, [this](std::size_t, std::size_t bin) {
                this->inspector().pick_worst({this->inspector().whole().rows, columns_of(bin)}, Layer::error);
                Q_EMIT map_requested();
            });
        }
        connect(&inspector, &Inspector::subject_changed, this, [this](bool is_same_tensor) {
            errors_->set_zoom(is_same_tensor ? errors_->zoom() : std::nullopt);
        });
        refresh_on({&Inspector::survey_changed});
    }

    QWidget& picture() const override { return *sheet_; }

private:
    [[nodiscard]] inspect::Stretch columns_of(std::size_t bin) const {
        const std::uint64_t width = inspector().survey()->columns.columns_per_bin;
        return inspect::Stretch{bin * width, width}.within(inspector().whole().columns);
    }

    [[nodiscard]] QString describe(std::size_t bin) const {
        const inspect::ColumnErrors& columns = inspector().survey()->columns;
        return (columns.columns_per_bin == 1 ? "Column " : "Columns ") + stretch_text(columns_of(bin)) +
               "\nMSE " + error_text(columns.mse[bin]) +
               (columns.importance.empty() ? QString()
                                           : "\nImportance " + number_text(columns.importance[bin], 4)) +
               "\nClick to go to its worst weight";
    }

    void refresh() override {
        const inspect::Survey* survey = inspector().survey();
        const inspect::Subject* subject = inspector().subject();
        const auto plot_of = [&](bool importance) {
            return survey != nullptr ? column_plot(survey->columns, importance)
                                     : plot::Plot{.message = inspector().absence()};
        };
        plot::Plot errors = plot_of(false);
        errors.note = subject != nullptr ? obstacle_to(Layer::importance, *subject) : QString();
        importance_->setVisible(subject != nullptr && errors.note.isEmpty());
        show_plot(*errors_, "MSE by column", std::move(errors));
        show_plot(*importance_, "Importance by column", plot_of(true));
        sheet_->set_caption(caption_of(inspector()));
    }

    Chart* errors_ = make_chart("Error by column", Chart::Picking::nearest_point);
    Chart* importance_ = make_chart("Importance by column", Chart::Picking::nearest_point);
    Sheet* sheet_;
};

class WorstBlocksPage : public InspectorPage {
public:
    explicit WorstBlocksPage(Inspector& inspector)
        : InspectorPage(inspector),
          order_(add_choice("Order of the blocks", {"By weighted error", "By error"})),
          remark_(add_remark(controls())),
          to_map_(add_button("Show on map", "Show on map", "Zoom the map to this block's worst weight",
                             [this] { Q_EMIT map_requested(); })),
          to_block_(add_button("Open block", "Open block", "See this block's values and codes (Enter)",
                               [this] { Q_EMIT block_requested(); })),
          sheet_(new Sheet("Worst blocks", Qt::Vertical, {table_})) {
        set_content(sheet_);
        connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
            const QModelIndexList rows = table_->selectionModel()->selectedRows();
            if (!rows.empty() && !is_refreshing_) {
                this->inspector().pick(blocks()[rows.front().row()].worst);
            }
        });
        connect(table_, &QTableView::activated, this, &InspectorPage::block_requested);
        connect(&inspector, &Inspector::pick_changed, this, &WorstBlocksPage::show_pick);
        refresh_on({&Inspector::survey_changed});
    }

    QWidget& picture() const override { return *sheet_; }

private:
    [[nodiscard]] bool has_importance() const {
        return inspector().subject() != nullptr && inspector().subject()->importance != nullptr;
    }
    [[nodiscard]] bool is_weighted() const { return has_importance() && order_->currentIndex() == 0; }

    [[nodiscard]] std::span<const inspect::RankedBlock> blocks() const {
        const inspect::Survey* survey = inspector().survey();
        if (survey == nullptr) {
            return {};
        }
        return is_weighted() ? survey->worst_weighted : survey->worst;
    }

    void show_pick() {
        const auto listed = blocks();
        const auto found = std::ranges::find_if(listed, [&](const inspect::RankedBlock& block) {
            return inspector().picked() && block.place.contains(inspect::Region::of(*inspector().picked()));
        });
        const bool is_listed = found != listed.end();
        const QScopedValueRollback refreshing(is_refreshing_, true);
        table_->show_row(is_listed ? std::optional{static_cast<int>(found - listed.begin())} : std::nullopt);
        to_map_->setEnabled(is_listed);
        to_block_->setEnabled(is_listed);
    }

    void refresh() override {
        const QScopedValueRollback refreshing(is_refreshing_, true);
        const inspect::Survey* survey = inspector().survey();
        order_->setVisible(has_importance());
        if (survey == nullptr) {
            table_->show_figures({}, inspector().absence());
        } else {
            table_->show_figures(worst_block_figures(*survey, is_weighted()),
                                 survey->brush ? "No block with any error holds a marked weight."
                                               : "No block has any error.");
        }
        set_remark(*remark_,
                   survey != nullptr && survey->brush ? "Only those with marked weights" : QString());
        sheet_->set_caption(caption_of(inspector()));
        show_pick();
    }

    QComboBox* order_;
    PlainLabel* remark_;
    QToolButton* to_map_;
    QToolButton* to_block_;
    FiguresView* table_ = new FiguresView("Table of the worst blocks");
    Sheet* sheet_;
    bool is_refreshing_ = false;
};

class BlockPage : public InspectorPage {
public:
    explicit BlockPage(Inspector& inspector)
        : InspectorPage(inspector),
          view_(
              add_choice("View of the block", {"Values", "Errors", "Table of weights", "Scales and codes"})),
          before_(add_button("◂", "Previous block", "The previous block", [this] { step(false); })),
          after_(add_button("▸", "Next block", "The next block", [this] { step(true); })),
          remark_(add_remark(controls())),
          sheet_(new Sheet("Block", Qt::Vertical, {chart_, weights_, fields_})) {
        QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
        fixed.setPointSizeF(small_font(font()).pointSizeF());
        fields_->setFont(fixed);

        weights_->hide();
        fields_->hide();
        set_content(sheet_);

        chart_->set_describer([this](plot::PointIndex index) { return describe(index.point); });
        connect(chart_, &Chart::point_clicked, this, [this](std::size_t, std::size_t at) { pick(at); });
        connect(weights_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
                [this](const QModelIndex& row) {
                    if (row.isValid() && !is_refreshing_) {
                        pick(row.row());
                    }
                });
        connect(&inspector, &Inspector::pick_changed, this, &BlockPage::show_pick);
        refresh_on({&Inspector::block_changed, &Inspector::survey_changed});
    }

    QWidget& picture() const override { return *sheet_; }

private:
    enum View { values, errors, weights, fields };

    void showEvent(QShowEvent* event) override {
        inspector().want_reference_block(true);
        InspectorPage::showEvent(event);
    }
    void hideEvent(QHideEvent* /*event*/) override { inspector().want_reference_block(false); }

    void pick(std::size_t at) {
        const inspect::Region& place = inspector().block()->place;
        inspector().pick({place.rows.first, place.columns.first + at});
    }

    /// Wraps around at the ends of a row and of the matrix.
    void step(bool forwards) {
        const inspect::Region whole = inspector().whole();
        const inspect::Region& place = inspector().block()->place;
        const std::uint64_t start = place.rows.first * whole.columns.count;
        const std::uint64_t index =
            (forwards ? start + place.columns.end() : start + place.columns.first + whole.weights() - 1) %
            whole.weights();
        inspector().pick({index / whole.columns.count, index % whole.columns.count});
    }

    [[nodiscard]] QString describe(std::size_t at) const {
        const Figures figures = weight_figures(*inspector().block());
        QStringList lines;
        for (qsizetype column = 0; column < figures.headers.size(); ++column) {
            lines.append(figures.headers[column] + ' ' + figures.rows[at][column].text);
        }
        return lines.join('\n');
    }

    void show_pick() {
        const inspect::Block* block = inspector().block();
        const std::optional<inspect::Position>& picked = inspector().picked();
        if (block != nullptr && picked && block->place.contains(inspect::Region::of(*picked))) {
            const QScopedValueRollback refreshing(is_refreshing_, true);
            chart_->set_cursors({static_cast<double>(picked->column)});
            weights_->show_row(static_cast<int>(picked->column - block->place.columns.first));
        }
    }

    void refresh() override {
        const QScopedValueRollback refreshing(is_refreshing_, true);
        const inspect::Block* block = inspector().block();
        const auto view = static_cast<View>(view_->currentIndex());
        chart_->setVisible(view == values || view == errors);
        weights_->setVisible(view == weights);
        fields_->setVisible(view == fields);
        before_->setEnabled(block != nullptr);
        after_->setEnabled(block != nullptr);
        set_remark(*remark_, verdict_text(inspector()));
        if (block == nullptr) {
            const QString absence =
                inspector().block_failure().isEmpty() ? inspector().absence() : inspector().block_failure();
            chart_->set_plot({.message = absence});
            weights_->show_figures({}, absence);
            fields_->show_figures({}, absence);
            sheet_->set_caption(subject_text(inspector()));
            return;
        }
        if (std::exchange(place_, block->place) != block->place) {
            chart_->set_zoom({});
        }
        const QString place = region_text(block->place);
        if (view == weights) {
            weights_->show_figures(weight_figures(*block));
        } else if (view == fields) {
            fields_->show_figures(field_figures(*block));
        } else {
            show_plot(*chart_, place, view == values ? block_values_plot(*block) : block_errors_plot(*block));
        }
        sheet_->set_caption(joined({chart_->isHidden() ? place : QString(), subject_text(inspector())}));
        show_pick();
    }

    QComboBox* view_;
    QToolButton* before_;
    QToolButton* after_;
    PlainLabel* remark_;
    Chart* chart_ = make_chart("Plot of the block");
    FiguresView* weights_ = new FiguresView("Weights of the block");
    FiguresView* fields_ = new FiguresView("Scales and codes of the block");
    Sheet* sheet_;
    inspect::Region place_;
    bool is_refreshing_ = false;
};

class TypePage : public InspectorPage {
public:
    TypePage(Inspector& inspector, Workspace& workspace)
        : InspectorPage(inspector),
          workspace_(workspace),
          measure_(add_choice("Measure of the error", {"Weighted MSE", "MSE"})),
          remark_(add_remark(controls())),
          sheet_(new Sheet("Every type", Qt::Vertical, {chart_})) {
        set_content(sheet_);
        connect(chart_, &Chart::point_clicked, this,
                [this](std::size_t series, std::size_t point) { choose(choices_.at(series).at(point)); });
        connect(&workspace, &Workspace::plan_changed, this, &TypePage::refresh_if_shown);
        connect(&inspector, &Inspector::subject_changed, this, [this](bool is_same_tensor) {
            chart_->set_zoom(is_same_tensor ? chart_->zoom() : std::nullopt);
        });
        refresh_on({&Inspector::estimate_changed});
    }

    QWidget& picture() const override { return *sheet_; }

private:
    void showEvent(QShowEvent* event) override {
        inspector().want_estimate(true);
        InspectorPage::showEvent(event);
    }
    void hideEvent(QHideEvent* /*event*/) override { inspector().want_estimate(false); }

    /// By value, since a pin replaces `choices_`.
    void choose(TypeChoice choice) { // NOLINT(performance-unnecessary-value-param)
        const std::size_t index = workspace_.selection().value();
        if (choice.type == workspace_.plan().tensors[index].type) {
            return;
        }
        if (choice.obstacle.empty()) {
            workspace_.pin(index, choice.type);
        } else {
            set_remark(*remark_, type_text(choice.type) + " cannot be picked: " + shown(choice.obstacle));
        }
    }

    [[nodiscard]] QString absence() const {
        if (inspector().subject() == nullptr) {
            return inspector().absence();
        }
        if (inspector().estimate() == nullptr) {
            return inspector().estimate_failure().isEmpty() ? "Trying every type on a sample of rows…"
                                                            : inspector().estimate_failure();
        }
        const PlannedTensor& tensor = workspace_.plan().tensors[workspace_.selection().value()];
        return tensor.reason == Reason::not_eligible
                   ? "This tensor is never quantized: " + shown(tensor.why) + '.'
               : inspector().estimate()->types.empty() ? "No type can encode this tensor."
                                                       : QString();
    }

    void refresh() override {
        const inspect::Subject* subject = inspector().subject();
        const bool has_importance = subject != nullptr && subject->importance != nullptr;
        const QString message = absence();
        measure_->setVisible(has_importance);
        set_remark(*remark_, message.isEmpty() ? "Click a point to pick its type" : QString());

        TypePlot types{.plot = {.message = message}};
        QString caption;
        if (message.isEmpty()) {
            const TensorEstimate& estimate = *inspector().estimate();
            types = type_plot(workspace_.plan(), workspace_.selection().value(), estimate,
                              has_importance && measure_->currentIndex() == 0);
            caption = joined({QString("Estimates from %1 of %2")
                                  .arg(estimate.sampled_rows)
                                  .arg(counted_text(subject->source->shape.rows(), "row")),
                              shown(subject->encoded.name),
                              workspace_.recipe().effort == Effort::best ? "best effort" : QString()});
        }
        choices_ = std::move(types.choices);
        show_plot(*chart_, "Every type for this tensor", std::move(types.plot));
        sheet_->set_caption(caption);
    }

    Workspace& workspace_;
    QComboBox* measure_;
    PlainLabel* remark_;
    Chart* chart_ = make_chart("Every type for this tensor", Chart::Picking::nearest_point);
    Sheet* sheet_;
    std::vector<std::vector<TypeChoice>> choices_;
};

} // namespace

InspectorPage* make_map_page(Inspector& inspector, ErrorMap* map) {
    return new MapPage(inspector, map);
}

InspectorPage* make_histogram_page(Inspector& inspector) {
    return new HistogramPage(inspector);
}

InspectorPage* make_column_page(Inspector& inspector) {
    return new ColumnPage(inspector);
}

InspectorPage* make_worst_blocks_page(Inspector& inspector) {
    return new WorstBlocksPage(inspector);
}

InspectorPage* make_block_page(Inspector& inspector) {
    return new BlockPage(inspector);
}

InspectorPage* make_type_page(Inspector& inspector, Workspace& workspace) {
    return new TypePage(inspector, workspace);
}

} // namespace bitlathe::studio
