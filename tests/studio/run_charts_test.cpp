#include "app/studio/charts/chart.hpp"
#include "app/studio/models/fit/damage_shares.hpp"
#include "app/studio/views/chart_panel.hpp"
#include "app/studio/views/grid/layer_grid.hpp"
#include "app/studio/views/grid/layer_grid_view.hpp"
#include "tests/studio/chart_fixtures.hpp"
#include "tests/studio/session.hpp"

#include <QComboBox>
#include <QLineEdit>
#include <QScrollBar>
#include <QSignalSpy>
#include <QTest>

namespace bitlathe::studio::testing {

class RunChartsTest : public QObject {
    Q_OBJECT

    /// The two charts and the grid, on the demo model or on one with these names.
    struct Views : Session {
        explicit Views(const std::vector<std::string>& names = {}, std::uint32_t layers = 2) {
            if (!names.empty()) {
                write_named_model(model, names, 2, layers);
            }
            show_at(panel, 1350, 210);
            show_at(grid, 760, 360);
            if (!(names.empty() ? open_with_imatrix() : open())) {
                throw std::runtime_error("the model did not open");
            }
        }

        void click(GridCells::Cell cell, Qt::KeyboardModifiers modifiers = {}) {
            QTest::mouseClick(cells.viewport(), Qt::LeftButton, modifiers, cells.box_of(cell).center());
        }
        [[nodiscard]] GridCells::Cell cell_of(std::string_view name) const {
            return cells.cells().cell_of(static_cast<std::size_t>(row_of(name))).value();
        }
        [[nodiscard]] QString selected() const {
            QStringList names;
            for (const std::size_t tensor : workspace.selected()) {
                names << QString::fromStdString(workspace.plan().tensors[tensor].name)
                             .remove(".weight")
                             .remove("blk.");
            }
            return names.join(' ');
        }
        [[nodiscard]] QColor color_of(std::string_view name) const {
            return cells.viewport()->grab().toImage().pixelColor(cells.box_of(cell_of(name)).topLeft() +
                                                                 QPoint(9, 6));
        }

        FitSession fit{workspace};
        DamageShares shares{workspace, runner, fit};
        ChartPanel panel{workspace, runner, shares};
        LayerGrid grid{workspace, runner, shares};
        Chart& error = named<Chart>(panel, "Error per tensor");
        Chart& agreement = named<Chart>(panel, "Agreement per tensor");
        LayerGridView& cells = named<LayerGridView>(grid, "Grid of layers by roles");
    };

    static constexpr std::size_t matrices = 2 + 7 * tiny_shape.layers;
    static constexpr int header = GridCells::header;

private Q_SLOTS:
    void a_run_fills_both_charts_with_the_reports_figures() {
        Views views;
        QCOMPARE(views.error.drawn_points(RunSeries::unmeasured), matrices);
        QCOMPARE(views.error.plot().message, "Fills in during a run.");
        QVERIFY(views.run());

        QCOMPARE(views.error.drawn_points(RunSeries::unmeasured), 0);
        QCOMPARE(views.error.drawn_points(RunSeries::reference), matrices);
        QCOMPARE(views.error.plot().series[RunSeries::reference].name, "Reference, sampled");
        QCOMPARE(views.agreement.drawn_points(RunSeries::ours), matrices);
        QCOMPARE(views.agreement.plot().note, "Reference: self-check (sampled)");
        QCOMPARE(views.agreement.plot().guides.at(0).value, 0.9);

        const TensorReport& last = *views.runner.measured(eligible_tensors(views.workspace.plan()).back());
        for (const auto& [name, value] : {std::pair{"Weighted MSE", last.weighted_mse},
                                          {"Relative error", last.relative_error},
                                          {"Largest error", last.max_abs_error},
                                          {"Largest relative error", last.max_rel_error},
                                          {"PSNR", last.psnr_db},
                                          {"MSE", last.mse}}) {
            named<QComboBox>(views.panel, "Error per tensor: measure").setCurrentText(name);
            QCOMPARE(views.error.plot().series[RunSeries::ours].points.back().y, value.value());
        }
        QVERIFY(views.error.tooltip_at(views.error.position_of({RunSeries::ours, matrices - 1}))
                    .startsWith("blk.1.ffn_up.weight · Q4_K\nMSE: " + QString::number(*last.mse, 'e', 2)));
    }

    void choosing_the_output_error_probes_the_finished_file() {
        Views views;
        named<QComboBox>(views.panel, "Error per tensor: measure").setCurrentText("Output error");
        QCOMPARE(views.error.plot().message, "Measured once a run has finished.");
        const auto last_error = [&views] {
            const bool is_probed =
                views.run() &&
                QTest::qWaitFor([&views] { return views.error.drawn_points(RunSeries::ours) == matrices; },
                                patience_ms);
            return is_probed ? views.error.plot().series[RunSeries::ours].points.back().y : 0;
        };
        // Four bits leave an error of several percent, and four more divide it by about 16.
        const double coarse = last_error();
        QVERIFY(coarse > 0.02 && coarse < 0.2);
        views.workspace.pin(views.row_of("blk.1.ffn_up.weight"), Type::Q8_0);
        const double fine = last_error();
        QVERIFY(fine > coarse / 32 && fine < coarse / 6);
        QCOMPARE(views.error.plot().series[RunSeries::previous].points.at(0).y, coarse);
    }

    void choosing_the_estimated_damage_needs_no_run() {
        Views views({"blk.0.attn_q.weight", "blk.0.attn_k.weight", "blk.0.zero.weight"});
        views.workspace.pin(views.row_of("blk.0.attn_k.weight"), Type::Q8_0);
        views.workspace.pin(views.row_of("blk.0.attn_q.weight"), Type::Q2_K);
        named<QComboBox>(views.panel, "Error per tensor: measure").setCurrentText("Estimated damage");
        QVERIFY(views.error.plot().message.startsWith("Estimating"));
        QTRY_COMPARE_WITH_TIMEOUT(views.error.drawn_points(RunSeries::ours), 2, patience_ms);
        QCOMPARE(views.error.drawn_points(RunSeries::lossless), 1);
        // Six more bits leave a few thousandths of the squared error.
        const std::vector<plot::Point> points = views.error.plot().series[RunSeries::ours].points;
        QVERIFY(points[0].y < 0.005);
        QCOMPARE(points[0].y + points[1].y, 1.0);
        QVERIFY(views.error.tooltip_at(views.error.position_of({RunSeries::ours, 1}))
                    .startsWith("blk.0.attn_q.weight · Q2_K\n100% of the estimated damage\n"));

        named<QComboBox>(views.grid, "What the grid shows").setCurrentText("Estimated damage");
        QCOMPARE(views.color_of("blk.0.attn_q.weight"), QColor(magnitude_color(1)));
        QCOMPARE(views.color_of("blk.0.attn_k.weight"), QColor(magnitude_color(0)));
        QCOMPARE(views.cells.colors().bright_end, "100%");

        views.workspace.open_model(views.model);
        QVERIFY(views.settle() && !views.fit.is_estimating());
        QCOMPARE(views.error.plot().message, "Estimated after a run, or in the Fit tab.");
    }

    void points_are_coloured_by_role_or_type() {
        Views views;
        views.workspace.set_option(option_for("--pure"), "on");
        views.workspace.pin(views.row_of("blk.1.ffn_up.weight"), Type::Q8_0);
        QVERIFY(views.run());
        const auto groups = [&views](const QString& coloring) {
            named<QComboBox>(views.panel, "Colour of the points").setCurrentText(coloring);
            QStringList counts;
            std::set<Ink> inks;
            for (std::size_t index = RunSeries::ours; index < RunSeries::partial; ++index) {
                const plot::Series& series = views.error.plot().series[index];
                if (!series.points.empty() && inks.insert(series.ink).second) {
                    counts.append(QString("%1 %2").arg(series.points.size()).arg(series.name));
                }
            }
            return counts.join(", ");
        };
        QCOMPARE(groups("Role"), "1 output, 1 embd, 2 V, 2 K, 2 Q, 2 attn out, 2 up, 2 gate, 2 down");
        QCOMPARE(groups("Type"), "1 Q8_0, 15 Q4_K");
        QTest::mouseClick(&views.error, Qt::LeftButton, {},
                          views.error.position_of({RunSeries::first_group, 0}));
        QCOMPARE(views.selected(), "1.ffn_up");
        QCOMPARE(groups("Plain"), "16 Bitlathe");
    }

    void the_rarest_of_too_many_groups_share_a_colour() {
        constexpr std::string_view letters = "aabbccddeeffgghijj";
        std::vector<std::pair<int, std::string_view>> labels;
        labels.reserve(letters.size());
        for (std::size_t at = 0; at < letters.size(); ++at) {
            labels.emplace_back(0, letters.substr(at, 1));
        }
        RunFigures run{.columns = std::vector<RunFigures::Column>(labels.size())};
        group_columns(run, labels);
        QCOMPARE(run.groups.join(' '), "a b c d e f g j the rest");
        QVERIFY(run.columns[14].group == 8 && run.columns[15].group == 8 && run.columns[16].group == 7);
    }

    void each_state_of_a_tensor_has_its_own_series() {
        const TensorReport done{.weights = 8, .weights_done = 8, .mse = 1e-5};
        const TensorReport running{.weights = 8, .weights_done = 2, .mse = 2e-5};
        const TensorReport copied{.weights = 8, .weights_done = 8, .mse = 0.0};
        const TensorReport broken{.weights = 8, .weights_done = 8, .non_finite = 1};
        const RunFigures run{.columns = {{&done}, {&running}, {&copied}, {&broken}, {}}, .is_running = true};
        const Measure& mse = error_measures().front();
        const plot::Plot plot = run_plot(run, mse);

        double column = 0;
        for (const std::size_t series : {RunSeries::ours, RunSeries::partial, RunSeries::lossless,
                                         RunSeries::not_finite, RunSeries::unmeasured}) {
            QCOMPARE(plot.series[series].points.size(), 1);
            QCOMPARE(plot.series[series].points[0].x, column++);
        }
        QCOMPARE(column_text(run, mse, 1), "MSE: 2.00e-05 in the first 25.00%");
        QCOMPARE(column_text(run, error_measures()[1], 0),
                 "Weighted MSE: none, since the tensor has no importance");
        QCOMPARE(plot.guides.at(0).value, 3e-5);
    }

    void a_reference_file_is_named_and_differences_are_marked() {
        Views views;
        const QString reference = views.folder.filePath("<b>plain.gguf");
        views.workspace.open_imatrix({});
        views.workspace.set_output(reference);
        QVERIFY(views.settle() && views.run());
        views.workspace.set_output(views.folder.filePath("weighted.gguf"));
        views.workspace.open_imatrix(views.imatrix);
        views.workspace.open_reference(reference);
        QVERIFY(views.settle());
        views.workspace.pin(views.row_of("blk.0.attn_q.weight"), Type::F16);
        QVERIFY(views.run());

        QCOMPARE(views.agreement.plot().note, "Reference: <b>plain.gguf · 1 tensor not compared");
        QCOMPARE(views.agreement.plot().series[RunSeries::ours].name, "Every block");
        QCOMPARE(views.agreement.drawn_points(RunSeries::beyond_limit), 7 * tiny_shape.layers - 1);
        QCOMPARE(views.error.drawn_points(RunSeries::lossless), 1);

        QTest::keyClicks(&named<QLineEdit>(views.panel, "Agreement per tensor: limit"), "35%");
        QCOMPARE(views.agreement.plot().guides.at(0).value, 0.35);
        QTest::keyClicks(&named<QLineEdit>(views.panel, "Error per tensor: limit"), "1e-30");
        QCOMPARE(views.error.drawn_points(RunSeries::beyond_limit), matrices - 1);
    }

    void the_overlay_shows_what_an_edit_changed() {
        Views views;
        QVERIFY(views.run());
        const int edited = views.row_of("blk.1.ffn_up.weight");
        const double before = *views.runner.measured(edited)->mse;
        views.workspace.pin(edited, Type::Q8_0);
        QCOMPARE(views.error.drawn_points(RunSeries::unmeasured), 1);
        QVERIFY(views.run());

        const std::vector<plot::Series>& series = views.error.plot().series;
        QCOMPARE(series[RunSeries::previous].points.size(), 1);
        QCOMPARE(series[RunSeries::previous].points[0].y, before);
        QVERIFY(series[RunSeries::ours].points.back().y < before / 50);
        QVERIFY(views.error.tooltip_at(views.error.position_of({RunSeries::previous, 0}))
                    .contains("Before, as Q4_K"));
    }

    void the_best_effort_is_judged_by_its_error_ratio() {
        Views views;
        views.workspace.set_option(option_for("--effort"), "best");
        QVERIFY(views.run());
        QCOMPARE(views.agreement.plot().title, "Weighted MSE ratio per tensor, by layer");
        QCOMPARE(views.agreement.drawn_points(RunSeries::ours), 7 * tiny_shape.layers);
        QCOMPARE(views.agreement.drawn_points(RunSeries::beyond_limit), 0);
        named<QComboBox>(views.panel, "Agreement per tensor: measure").setCurrentText("Block agreement");
        QVERIFY(views.agreement.plot().guides.empty());
    }

    void charts_and_grid_share_the_selection_and_the_charts_their_zoom() {
        Views views;
        QTest::mouseClick(&views.agreement, Qt::LeftButton, {},
                          views.agreement.position_of(matrices - 1, 0.5));
        QCOMPARE(views.selected(), "1.ffn_up");
        QTest::keyClick(&views.cells, Qt::Key_Left);
        QCOMPARE(views.selected(), "0.ffn_up");
        for (const Qt::Key key : {Qt::Key_Right, Qt::Key_Right, Qt::Key_Return, Qt::Key_Plus}) {
            QTest::keyClick(&views.error, key);
        }
        QCOMPARE(views.selected(), "1.attn_k");
        QVERIFY(views.error.zoom() && views.agreement.zoom() == views.error.zoom());

        const QString other = views.folder.filePath("other.gguf");
        write_named_model(other, {"only.weight"});
        views.runner.start();
        views.workspace.open_model(other);
        QVERIFY(views.settle());
        QVERIFY(!views.agreement.zoom());
        QCOMPARE(views.error.drawn_points(RunSeries::unmeasured), 1);
        QCOMPARE(views.cells.cells().row_count(), 1);
    }

    void the_grid_selects_cells_roles_and_layers() {
        Views views;
        const GridCells::Cell value = views.cell_of("blk.1.attn_v.weight");
        views.click(value);
        QCOMPARE(views.selected(), "1.attn_v");
        views.click({value.row, header});
        QCOMPARE(views.selected(), "0.attn_v 1.attn_v");
        views.click(views.cell_of("output.weight"), Qt::ControlModifier);
        views.click(value, Qt::ControlModifier);
        QCOMPARE(views.selected(), "output 0.attn_v");
        views.click({header, 0});
        QCOMPARE(views.selected(), "0.attn_k 0.attn_output 0.attn_q 0.attn_v 0.ffn_down 0.ffn_gate 0.ffn_up");
        drag(*views.cells.viewport(), views.cells.box_of(value).center(),
             views.cells.box_of(views.cell_of("blk.0.attn_q.weight")).center());
        QCOMPARE(views.selected(), "0.attn_q 0.attn_v 1.attn_q 1.attn_v");

        views.click(value);
        QTest::keyClick(&views.cells, Qt::Key_Down, Qt::ShiftModifier);
        QCOMPARE(views.selected(), "1.attn_v 1.ffn_down");
        QTest::keyClick(&views.cells, Qt::Key_Space, Qt::ShiftModifier);
        QCOMPARE(views.selected(), "0.ffn_down 1.ffn_down");
        QTest::keyClick(&views.cells, Qt::Key_Space, Qt::ControlModifier);
        QCOMPARE(views.workspace.selected().size(), 7);
        QTest::keyClick(&views.cells, Qt::Key_A, Qt::ControlModifier);
        QCOMPARE(views.workspace.selected().size(), matrices);
        const QSignalSpy menus(&views.grid, &LayerGrid::type_menu_requested);
        QTest::keyClick(&views.cells, Qt::Key_Return);
        QCOMPARE(menus.size(), 1);
    }

    void the_grid_shows_types_or_errors() {
        Views views;
        QCOMPARE(views.color_of("blk.0.attn_q.weight"), views.color_of("blk.1.attn_q.weight"));
        views.workspace.pin(views.row_of("blk.0.attn_q.weight"), Type::Q2_K);
        views.workspace.pin(views.row_of("blk.0.attn_k.weight"), Type::F16);
        QVERIFY(views.color_of("blk.0.attn_q.weight") != views.color_of("blk.1.attn_q.weight"));
        QCOMPARE(views.cells.colors().legend.front().text, "F16 × 1");
        QCOMPARE(views.cells.colors().legend.back().text, "Pinned");

        named<QComboBox>(views.grid, "What the grid shows").setCurrentText("Relative error");
        QCOMPARE(views.cells.colors().legend.back().text, "Not measured");
        QVERIFY(views.run());
        QCOMPARE(views.color_of("blk.0.attn_q.weight"), QColor(magnitude_color(1)));
        QCOMPARE(views.cells.colors().legend.back().text, "Lossless");

        const QString file = views.output();
        views.workspace.clear_pins();
        named<QComboBox>(views.grid, "What the grid shows").setCurrentText("Types");
        views.runner.open_file(file);
        QVERIFY(views.settle());
        QCOMPARE(views.cells.colors().legend.front().text, "F16 × 1");
    }

    void a_model_of_126_layers_fits_and_every_layer_can_be_hit() {
        Views views(layer_names(126), 126);
        QCOMPARE(views.cells.horizontalScrollBar()->maximum(), 0);
        QCOMPARE(views.cells.verticalScrollBar()->maximum(), 0);
        for (int layer = 0; layer < 126; ++layer) {
            const QRect box = views.cells.box_of({0, layer});
            for (const QPoint& corner : {box.topLeft(), box.bottomRight()}) {
                QTest::mouseClick(views.cells.viewport(), Qt::LeftButton, {}, corner);
                QCOMPARE(views.selected(), QString("%1.attn_k").arg(layer));
            }
        }
    }

    void unknown_names_all_get_a_cell() {
        std::vector<std::string> names{"enc.7.conv1d.weight", "enc.07.conv1d.weight", "enc.900.conv1d.weight",
                                       "<b>head</b>.weight", "x.99999999999999999999.weight"};
        for (char letter = 'a'; letter <= 'z'; ++letter) {
            names.push_back(std::string{letter} + "z.weight");
        }
        Views views(names);
        QCOMPARE(views.cells.cells().layers(), std::vector<std::int64_t>({7, 900}));
        QCOMPARE(views.cells.cells().tensors_between({header, header}, {header, header}).size(),
                 names.size());
        QCOMPARE(views.cells.cells().rows().at(views.cell_of("enc.900.conv1d.weight").row).label,
                 "enc.*.conv1d");

        views.workspace.select(views.row_of("zz.weight"));
        QVERIFY(views.cells.verticalScrollBar()->value() > 0);
        views.click(views.cell_of("yz.weight"));
        QCOMPARE(views.selected(), "yz");
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::RunChartsTest)
#include "run_charts_test.moc"
