#include "app/studio/charts/chart.hpp"
#include "app/studio/models/fit/fit_session.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/views/inspector/inspector_panel.hpp"
#include "app/studio/views/run_plots.hpp"
#include "engine/os/output_file.hpp"
#include "tests/studio/process.hpp"
#include "tests/studio/window_driver.hpp"

#include <QAccessible>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLabel>
#include <QListWidget>
#include <QScrollBar>
#include <QSettings>
#include <QSignalSpy>
#include <QTabWidget>
#include <QTest>
#include <QTextBrowser>
#include <QTextDocument>

namespace bitlathe::studio::testing {

class WindowTest : public QObject {
    Q_OBJECT

    static constexpr const char* error_chart = "Error per tensor";
    static constexpr DemoShape slow_shape{.layers = 2, .width = 256, .feed_forward = 8192, .vocabulary = 256};

    /// Starts a run that would take many seconds.
    static bool start_long_run(WindowDriver& studio) {
        if (!studio.open_with_imatrix()) {
            return false;
        }
        studio.workspace.set_mix(Mix::IQ2_XS);
        set_settings(studio.workspace, {.device = "cpu:scalar", .threads = 1});
        studio.click("Run");
        return studio.runner.is_running();
    }

    static int run_shell(const QString& line) {
        const QString folder = QFileInfo(BITLATHE_PROGRAM).path();
        return status_of("/bin/bash", {"-c", "PATH=\"$0:$PATH\"; " + line, folder});
    }

    /// Pins that a single rule could not express: the first would shift what the mix gives the next layer.
    static bool edit_by_hand(WindowDriver& studio) {
        if (!studio.pin("blk.0.attn_v.weight", "Q8_0") || !studio.pin("output.weight", "Q5_0")) {
            return false;
        }
        studio.find<QComboBox>("Grouping").setCurrentText("By role");
        const auto& pins = studio.workspace.recipe().pins;
        return studio.pin("ffn_gate", "IQ4_XS") && pins.size() == 3 && pins.contains("blk.*.ffn_gate.weight");
    }

private Q_SLOTS:
    void init() { QSettings().clear(); }

    void open_edit_undo_run_inspect_save_and_reopen() {
        WindowDriver studio;
        studio.press(QKeySequence::Open);
        QVERIFY(studio.name_file(studio.model));
        studio.press(Qt::CTRL | Qt::Key_I);
        QVERIFY(studio.name_file(studio.imatrix));
        QCOMPARE(studio.listed("blk.0.attn_q.weight").siblingAtColumn(TensorTableModel::imatrix).data(),
                 "100%");
        const QLabel& summary = *studio.window.findChild<QLabel*>("summary");
        const QString unedited = summary.text();

        studio.click_cell("blk.0.attn_q.weight", TensorTableModel::name);
        studio.click_cell("blk.1.ffn_up.weight", TensorTableModel::name, Qt::ControlModifier);
        QTest::keyClick(&studio.table(), Qt::Key_Return);
        QVERIFY(studio.pick("Q8_0"));
        const QString edited = summary.text();
        QVERIFY2(edited.endsWith("2 pins"), qPrintable(edited));
        studio.press(QKeySequence::Undo);
        QCOMPARE(summary.text(), unedited);
        studio.press(Qt::CTRL | Qt::Key_Y);
        QCOMPARE(summary.text(), edited);

        studio.press(Qt::CTRL | Qt::Key_R);
        QVERIFY(studio.settle());
        const QByteArray first = contents(studio.output());
        const auto& inspector = *studio.window.findChild<InspectorPanel*>();
        QTRY_VERIFY_WITH_TIMEOUT(!inspector.is_busy(), patience_ms);
        QVERIFY(std::ranges::any_of(inspector.findChildren<QLabel*>(), [](const QLabel* label) {
            return label->text().contains("blk.1.ffn_up.weight");
        }));

        studio.press(Qt::CTRL | Qt::Key_E);
        QVERIFY(studio.name_file(studio.folder.filePath("report.csv")));
        QVERIFY(contents(studio.folder.filePath("report.csv")).contains("\n\"blk.1.ffn_up.weight\","));

        QVERIFY(studio.window.isWindowModified());
        studio.press(QKeySequence::Save);
        QVERIFY(studio.name_file(studio.folder.filePath("work")));
        QVERIFY(!studio.window.isWindowModified());
        QVERIFY(studio.window.close());

        QVERIFY(QFile::remove(studio.output()));
        WindowDriver again;
        const auto& recent = named<QListWidget>(again.window, "Recent");
        QCOMPARE(recent.item(0)->text(), studio.folder.filePath("work.bitlathe"));
        QTest::mouseClick(recent.viewport(), Qt::LeftButton, {},
                          recent.visualItemRect(recent.item(0)).center());
        QVERIFY(again.settle());
        QCOMPARE(again.window.findChild<QLabel*>("summary")->text(), edited);
        QVERIFY(again.run());
        QVERIFY(contents(studio.output()) == first);
    }

    void the_copied_command_makes_the_same_file_data() {
        QTest::addColumn<QString>("mix");
        QTest::addColumn<QString>("effort");
        QTest::newRow("a mix") << "Q4_K_M" << "exact";
        QTest::newRow("floats, which ignore rules") << "F16" << "best";
    }

    void the_copied_command_makes_the_same_file() {
        QFETCH(QString, mix);
        QFETCH(QString, effort);
        WindowDriver studio;
        const QString awkward = studio.folder.filePath("it's a $(b) `c` \"d\";\n!.gguf");
        QVERIFY(QFile::rename(std::exchange(studio.imatrix, awkward), awkward));
        QVERIFY(studio.open_with_imatrix());
        QVERIFY(WindowDriver::choose(studio.find<ChoiceBox>("Mix"), mix));
        QVERIFY(WindowDriver::choose(studio.find<ChoiceBox>("Effort"), effort));
        QVERIFY(edit_by_hand(studio));
        studio.fill_in("Prune layers", "0");
        studio.fill_in("Leave out", "attn_k");
        QVERIFY(studio.run());
        const QByteArray from_window = contents(studio.output());
        QVERIFY(QFile::remove(studio.output()));

        studio.window.commands().copy_command.trigger();
        QVERIFY(QApplication::clipboard()->text().startsWith("bitlathe quantize "));
        QCOMPARE(run_shell(QApplication::clipboard()->text()), 0);
        QVERIFY(contents(studio.output()) == from_window);
    }

    void llama_quantize_makes_the_same_file_from_the_exported_recipe() {
        const QString program = BITLATHE_TOOLS "/llama/bin/llama-quantize";
        if (!QFile::exists(program)) {
            QSKIP("skipped: llama-quantize is not installed; ./dev test installs it");
        }
        WindowDriver studio;
        write_file(studio.model,
                   contents(studio.model).replace("blk.1.attn_q.weight", "blk.1.A =#+(.weight"));
        QVERIFY(studio.open_with_imatrix());
        QVERIFY(studio.pin("blk.1.ffn_up.weight", "Q3_K"));
        QTest::keyClick(&studio.table(), Qt::Key_Delete);
        QVERIFY(edit_by_hand(studio));
        studio.workspace.pin(studio.row_of("blk.1.A =#+(.weight"), Type::Q3_K);
        QVERIFY(studio.run());

        const QString recipe = studio.folder.filePath("recipe.txt");
        const QString theirs = studio.folder.filePath("theirs.gguf");
        studio.window.commands().export_recipe.trigger();
        QVERIFY(studio.name_file(recipe));
        QCOMPARE(run_shell(QStringList{program, "--imatrix", studio.imatrix, "--tensor-type-file", recipe,
                                       studio.model, theirs, "Q4_K_M", "1"}
                               .join(' ')),
                 0);
        QVERIFY(contents(theirs) == contents(studio.output()));

        // A recipe file names tensors, so a role's pin comes back as a pin in each layer.
        Recipe edited = studio.workspace.recipe();
        edited.pins.erase("blk.*.ffn_gate.weight");
        edited.pins["blk.0.ffn_gate.weight"] = edited.pins["blk.1.ffn_gate.weight"] = Type::IQ4_XS;
        studio.window.commands().clear_pins.trigger();
        QVERIFY(studio.drop({recipe}));
        QVERIFY(studio.workspace.recipe() == edited);
    }

    void the_window_writes_what_the_command_line_writes() {
        WindowDriver studio;
        const QString expected = studio.folder.filePath("expected.gguf");
        QCOMPARE(status_of(BITLATHE_PROGRAM, {"quantize", "--imatrix", studio.imatrix, "--tensor-type",
                                              "blk.1.ffn_up=q8_0", studio.model, expected, "Q5_K_M"}),
                 0);

        QVERIFY(!studio.find<QPushButton>("Run").isEnabled());
        studio.workspace.open_reference(expected);
        QVERIFY(studio.open_with_imatrix());
        auto& devices = studio.find<ChoiceBox>("Device");
        QTRY_VERIFY_WITH_TIMEOUT(devices.count() > 1, patience_ms);
        QVERIFY(WindowDriver::choose(devices, "cpu:scalar"));
        QVERIFY(WindowDriver::choose(studio.find<ChoiceBox>("Mix"), "Q5_K_M"));
        QVERIFY(studio.pin("blk.1.ffn_up.weight", "Q8_0"));

        const QString exact_size = QLocale(QLocale::English).toString(contents(expected).size());
        QVERIFY(studio.window.findChild<QLabel*>("summary")->text().contains(exact_size + " bytes"));
        studio.click("Run");
        QVERIFY(studio.settle());

        QVERIFY(contents(studio.output()) == contents(expected));
        QCOMPARE(studio.window.findChild<QLabel*>("device_used")->text(), "Ran on cpu:scalar");
        constexpr std::size_t matrices = 2 + 7 * tiny_shape.layers;
        QTRY_COMPARE(studio.find<Chart>(error_chart).plot().series.at(RunSeries::ours).points.size(),
                     matrices);
    }

    void a_run_that_fails_the_gate_says_so() {
        WindowDriver studio;
        const QString without_imatrix = studio.folder.filePath("plain.gguf");
        QCOMPARE(status_of(BITLATHE_PROGRAM, {"quantize", studio.model, without_imatrix, "Q4_K_M"}), 0);
        QVERIFY(studio.open_with_imatrix());
        QVERIFY(studio.drop({without_imatrix}, &studio.find<QPushButton>("Reference")));
        studio.fill_in("Least agreement", "0.99");
        studio.fill_in("Report", studio.folder.filePath("report.json"));
        QVERIFY(studio.run());

        QVERIFY2(studio.messages().value(0).text.contains("failed the gate"),
                 qPrintable(studio.messages().value(0).text));
        const QJsonObject report =
            QJsonDocument::fromJson(contents(studio.folder.filePath("report.json"))).object();
        QCOMPARE(report["reference"].toString(), without_imatrix);
    }

    void an_output_can_be_verified() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(studio.run());
        studio.window.commands().verify_output.trigger();
        QVERIFY(studio.settle());
        QVERIFY(studio.messages().isEmpty());

        QVERIFY(studio.pin("blk.0.attn_q.weight", "Q4_0")); // The same size as its Q4_K.
        studio.window.commands().verify_output.trigger();
        QVERIFY(studio.settle());
        QVERIFY(studio.messages().value(0).text.startsWith(studio.output()));
    }

    void an_option_that_is_wrong_says_why_and_changes_nothing() {
        WindowDriver studio;
        QVERIFY(studio.open());
        studio.fill_in("Memory budget", "lots");
        QVERIFY(studio.find<QLabel>("Memory budget problem").text().contains("not a size"));
        QVERIFY(!studio.workspace.history().canUndo());

        // A shortcut applies what is still being typed.
        studio.window.page().show_tab("Options");
        auto& memory = studio.find<QLineEdit>("Memory budget");
        memory.setFocus();
        memory.clear();
        QTest::keyClicks(&memory, "2G");
        studio.window.commands().copy_command.trigger();
        QVERIFY(QApplication::clipboard()->text().contains("--mem 2G"));
        QCOMPARE(studio.find<QLabel>("Memory budget problem").text(), "");
        studio.workspace.history().undo();
        QCOMPARE(memory.text(), "");
    }

    void a_shortcut_does_nothing_if_the_text_being_typed_takes_its_subject_away() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(studio.run());
        studio.window.page().show_tab("Options");
        auto& layers = studio.find<QLineEdit>("Prune layers");
        layers.setFocus();
        QTest::keyClicks(&layers, "1");
        QVERIFY(studio.window.commands().export_report.isEnabled());
        studio.window.commands().export_report.trigger();
        QVERIFY(!studio.window.commands().export_report.isEnabled());
        QCOMPARE(QApplication::activeModalWidget(), nullptr);
    }

    void a_run_fills_in_live_pauses_resumes_and_cancels() {
        WindowDriver studio(slow_shape);
        const QStringList before = studio.files();
        QVERIFY(start_long_run(studio));
        const RunStatus& status = studio.runner.status();
        const Chart& chart = studio.find<Chart>(error_chart);
        QTRY_VERIFY_WITH_TIMEOUT(!chart.plot().series.at(RunSeries::ours).points.empty(), patience_ms);

        studio.click("Pause");
        QVERIFY(status.text().startsWith("Paused"));
        const auto clock_stands_still = [&] {
            const double seconds = status.seconds;
            return QSignalSpy(&studio.runner, &Runner::progressed).wait(patience_ms) &&
                   status.seconds == seconds;
        };
        QVERIFY(QTest::qWaitFor(clock_stands_still, patience_ms));
        const std::uint64_t at_pause = status.weights_done;
        studio.click("Resume");
        QTRY_VERIFY_WITH_TIMEOUT(status.weights_done > at_pause, patience_ms);

        studio.click("Pause");
        studio.click("Cancel");
        QVERIFY(studio.settle());
        QCOMPARE(status.stage, RunStatus::Stage::cancelled);
        QCOMPARE(studio.files(), before);
        QVERIFY(studio.find<QPushButton>("Run").isEnabled());
    }

    void another_model_can_be_opened_during_a_run_and_an_inspection() {
        WindowDriver studio(slow_shape);
        const Session other;
        QVERIFY(studio.open());
        const QString output = studio.output();
        const std::uint64_t bytes = studio.workspace.plan().bytes();
        set_settings(studio.workspace, {.device = "cpu:scalar", .threads = 1});
        studio.click("Run");
        studio.click("Pause");
        studio.click_cell("blk.1.ffn_up.weight", TensorTableModel::name);
        QTRY_VERIFY(studio.window.page().is_drawing());

        studio.workspace.open_model(other.model);
        QTRY_VERIFY_WITH_TIMEOUT(!studio.workspace.is_loading(), patience_ms);
        QVERIFY(studio.runner.is_running());
        studio.click("Resume");
        QVERIFY(studio.settle());
        QTRY_VERIFY_WITH_TIMEOUT(!studio.window.page().is_drawing(), patience_ms);

        QCOMPARE(QFileInfo(output).size(), static_cast<qint64>(bytes));
        QVERIFY(!studio.runner.results());
        QCOMPARE(
            studio.listed("blk.1.ffn_up.weight").siblingAtColumn(TensorTableModel::relative_error).data(),
            "");
        QVERIFY(studio.run());
    }

    void the_layout_is_restored() {
        {
            WindowDriver studio;
            QVERIFY(studio.open());
            studio.find<QComboBox>("Grouping").setCurrentText("By layer");
            studio.press(Qt::CTRL | Qt::Key_2);
            studio.press(Qt::Key_F8);
            QVERIFY(studio.window.close());
        }
        WindowDriver studio;
        studio.window.restore_layout();
        QVERIFY(studio.open());
        QVERIFY(studio.listed("Layer 1").isValid());
        QCOMPARE(studio.find<QTabWidget>("Views of the plan").currentIndex(), 1);
        QVERIFY(!studio.find<Chart>(error_chart).isVisible());
    }

    void every_view_fits_a_small_screen_and_every_control_has_a_name() {
        WindowDriver studio;
        QVERIFY(studio.open_with_imatrix());
        for (auto* tabs : studio.window.findChildren<QTabWidget*>()) {
            for (int tab = 0; tab < tabs->count(); ++tab) {
                tabs->setCurrentIndex(tab);
                QCoreApplication::processEvents();
                QVERIFY(QRect(0, 0, 1366, 730).contains(QRect({}, studio.window.minimumSizeHint())));
            }
        }
        QStringList unnamed;
        for (QWidget* widget : studio.window.findChildren<QWidget*>()) {
            const bool takes_keys = (widget->focusPolicy() & Qt::TabFocus) != 0 &&
                                    widget->focusProxy() == nullptr && widget->window() == &studio.window &&
                                    !widget->inherits("QTabBar");
            if (takes_keys && widget->accessibleName().isEmpty() &&
                QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name).isEmpty()) {
                unnamed.append(
                    QString("%1 in %2")
                        .arg(widget->metaObject()->className(), widget->parent()->metaObject()->className()));
            }
        }
        QCOMPARE(unnamed.join(", "), "");
    }

    void it_asks_before_closing_during_a_run() {
        WindowDriver studio(slow_shape);
        const QStringList before = studio.files();
        QVERIFY(start_long_run(studio));

        QVERIFY(!studio.window.close());
        studio.answer("Go back");
        QCOMPARE(studio.runner.status().stage, RunStatus::Stage::running);

        QVERIFY(!studio.window.close());
        studio.answer("Quit");
        QTRY_VERIFY_WITH_TIMEOUT(!studio.window.isVisible(), patience_ms);
        QCOMPARE(studio.files(), before);
    }

    void it_asks_before_replacing_a_file() {
        WindowDriver studio;
        QVERIFY(studio.open());
        const std::string in_latin1 = studio.folder.filePath("caf").toStdString() + "\xe9.gguf";
        os::write_whole_file(in_latin1, "earlier");
        QCOMPARE(existing_names({in_latin1, studio.output().toStdString()}), QStringList{"caf\\xe9.gguf"});
        write_file(studio.output(), "earlier");

        studio.click("Run");
        QVERIFY(studio.question() != nullptr);
        QCOMPARE(studio.question()->textFormat(), Qt::PlainText);
        studio.answer("Go back");
        QVERIFY(!studio.runner.is_running());
        QCOMPARE(contents(studio.output()), "earlier");

        studio.click("Run");
        studio.answer("Replace");
        QVERIFY(studio.settle());
        QVERIFY(contents(studio.output()).startsWith("GGUF"));
    }

    void problems_are_shown_until_they_are_gone() {
        WindowDriver studio;
        studio.workspace.open_model(studio.folder.filePath("absent.gguf"));
        QVERIFY(studio.settle());
        QCOMPARE(studio.messages().size(), 1);
        QVERIFY(studio.messages()[0].kind == Message::Kind::error &&
                studio.messages()[0].text.contains("absent.gguf"));
        studio.click("Dismiss");
        QTRY_VERIFY(studio.messages().isEmpty());

        QVERIFY(studio.open());
        studio.workspace.set_output(studio.model);
        QVERIFY(studio.messages().value(0).kind == Message::Kind::error);
        QVERIFY(!studio.find<QPushButton>("Run").isEnabled());
        studio.workspace.set_output({});
        QVERIFY(studio.messages().isEmpty());

        QVERIFY(QFile::resize(studio.model, 100'000));
        QVERIFY(!studio.run());
        QVERIFY(studio.messages().value(0).kind == Message::Kind::error);
        QVERIFY(!QFile::exists(studio.output()));
    }

    void the_table_and_the_charts_share_one_selection() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(studio.run());
        auto& filter = studio.find<QLineEdit>("Filter tensors");
        QTest::keyClicks(&filter, "FFN_UP");
        QCOMPARE(studio.table().model()->rowCount(), int{tiny_shape.layers});
        studio.click_cell("blk.1.ffn_up.weight", TensorTableModel::name);
        QCOMPARE(studio.workspace.current_tensor(),
                 std::optional<std::size_t>(studio.row_of("blk.1.ffn_up.weight")));

        auto& chart = studio.find<Chart>(error_chart);
        QTRY_VERIFY(!chart.plot().series.at(RunSeries::ours).points.empty());
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.position_of({RunSeries::ours, 1}));
        QCOMPARE(filter.text(), "");
        QCOMPARE(studio.table().selectionModel()->selectedRows().value(0).data(), "token_embd.weight");
    }

    void tensors_that_are_never_quantized_are_listed_on_request() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(!studio.listed("blk.0.attn_norm.weight").isValid());
        studio.find<QAbstractButton>("Show unquantized").click();
        QVERIFY(studio.listed("blk.0.attn_norm.weight").isValid());
    }

    void sorting_by_error_puts_the_worst_first_and_the_unmeasured_last() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(studio.pin("blk.1.attn_k.weight", "Q2_K"));
        QVERIFY(studio.run());
        QVERIFY(studio.pin("blk.0.attn_k.weight", "Q8_0"));

        const QAbstractItemModel& rows = *studio.table().model();
        for (const Qt::SortOrder order : {Qt::AscendingOrder, Qt::DescendingOrder}) {
            studio.table().sortByColumn(TensorTableModel::relative_error, order);
            QCOMPARE(rows.index(rows.rowCount() - 1, 0).data(), "blk.0.attn_k.weight");
        }
        QCOMPARE(rows.index(0, 0).data(), "blk.1.attn_k.weight");

        QHeaderView& header = *studio.table().header();
        for (const int column : {TensorTableModel::name, TensorTableModel::relative_error}) {
            QTest::mouseClick(header.viewport(), Qt::LeftButton, {},
                              {header.sectionViewportPosition(column) + 20, 5});
        }
        QCOMPARE(rows.index(0, 0).data(), "blk.1.attn_k.weight");
    }

    void a_run_ends_on_the_costliest_tensors_and_one_click_upgrades_one() {
        WindowDriver studio;
        QVERIFY(studio.open());
        const QString coarse = "blk.1.ffn_down.weight";
        const auto row = static_cast<std::size_t>(studio.row_of(coarse.toStdString()));
        studio.workspace.set_mix(Mix::Q8_0);
        studio.workspace.pin(row, Type::Q5_K);
        studio.window.page().fit_session().set_excluded({Type::Q5_0, Type::Q5_1});
        const auto& card = studio.find<QFrame>("Most estimated damage");
        QVERIFY(!card.isVisible() && studio.table().isColumnHidden(TensorTableModel::damage));
        QVERIFY(studio.run());
        QVERIFY(card.isVisible() && studio.window.page().is_drawing());
        QTRY_VERIFY_WITH_TIMEOUT(!studio.table().isColumnHidden(TensorTableModel::damage), patience_ms);
        QTRY_COMPARE(studio.table().horizontalScrollBar()->maximum(), 0);
        QVERIFY(QRect(0, 0, 1366, 730).contains(QRect({}, studio.window.minimumSizeHint())));

        const QWidget& first = *studio.find<QAbstractButton>("Upgrade " + coarse).parentWidget();
        QStringList texts;
        for (QLabel* label : first.findChildren<QLabel*>()) {
            texts.append(label->text());
            QTest::mouseClick(label, Qt::LeftButton);
        }
        // 512 blocks grow from 176 bytes to 210.
        QVERIFY2(texts.join('|').contains("Q6_K adds 17.0 KiB and removes"), qPrintable(texts.join('|')));
        QCOMPARE(studio.workspace.current_tensor(), std::optional{row});

        studio.window.page().show_tab("Options");
        studio.click("List all");
        QVERIFY(studio.table().isVisible());
        QCOMPARE(studio.table().model()->index(0, 0).data(), coarse);
        studio.click("Upgrade " + coarse);
        QCOMPARE(studio.workspace.pinned_type(row), Type::Q6_K);
        studio.click("Close the list of the costliest tensors");
        QVERIFY(!card.isVisible());
    }

    void the_keyboard_goes_from_the_filter_to_a_typed_type() {
        WindowDriver studio;
        QVERIFY(studio.open());
        studio.press(QKeySequence::Find);
        QTest::keyClicks(QApplication::focusWidget(), "1.ffn_(up|gate)");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Down);
        QVERIFY(studio.table().hasFocus());
        auto& menu = studio.find<QMenu>("Tensor type");
        const auto type_in = [&](const QString& keys) {
            QTest::keyClick(&studio.table(), Qt::Key_Return);
            QTest::keyClicks(&menu, keys + '\r');
            menu.hide();
            return studio.workspace.pinned_type(studio.row_of("blk.1.ffn_gate.weight"));
        };
        QCOMPARE(type_in("q5_k"), Type::Q5_K);
        QCOMPARE(type_in("Q8iq4x"), Type::IQ4_XS);
        QCOMPARE(type_in("iq2_xxs"), Type::IQ4_XS); // It needs an imatrix.
        QCOMPARE(type_in("q7"), Type::IQ4_XS);
        QCOMPARE(type_in("auto"), std::nullopt);
    }

    void the_mixes_show_the_sizes_that_they_would_give() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(studio.pin("blk.0.ffn_up.weight", "F16"));
        auto& mixes = studio.find<ChoiceBox>("Mix");
        mixes.showPopup();
        const auto listed_size = [&mixes] {
            return mixes.itemData(mixes.findText("Q3_K_S"), ChoiceBox::size_role).toString();
        };
        QTRY_VERIFY_WITH_TIMEOUT(!listed_size().isEmpty(), patience_ms);
        const QString promised = listed_size();
        QVERIFY(WindowDriver::choose(mixes, "Q3_K_S") && studio.run());
        QCOMPARE(promised, size_text(QFileInfo(studio.output()).size()));
    }

    void messages_name_fields_and_say_how_a_size_was_read() {
        WindowDriver studio;
        QVERIFY(studio.open());
        studio.fill_in("Prune layers", "7");
        QCOMPARE(studio.messages().value(0).text, "“Prune layers”: the model has no layer 7");
        studio.fill_in("Largest shard", "2 GB");
        QCOMPARE(studio.find<QLabel>("Largest shard problem").text(),
                 "2 GB is taken as 2 GiB, or 2,147,483,648 bytes.");
    }

    void names_from_a_file_stay_plain_text() {
        const QString markup = "<b>x</b>&y_q.weight";
        WindowDriver studio;
        write_file(studio.model, contents(studio.model).replace("blk.0.attn_q.weight", markup.toUtf8()));
        QVERIFY(studio.open());
        studio.workspace.select(studio.row_of(markup.toStdString()));

        QTextDocument tooltip;
        tooltip.setHtml(studio.listed(markup).data(Qt::ToolTipRole).toString());
        QCOMPARE(tooltip.toPlainText(), markup);
        int labels = 0;
        for (const QLabel* label : studio.window.findChildren<QLabel*>()) {
            if (label->text().contains(markup)) {
                QCOMPARE(label->textFormat(), Qt::PlainText);
                ++labels;
            }
        }
        QVERIFY(labels > 0);
    }

    void the_about_box_names_both_licences() {
        WindowDriver studio;
        studio.window.commands().about.trigger();
        QVERIFY(studio.question() != nullptr);
        QVERIFY(studio.question()->text().contains("MIT") && studio.question()->text().contains("GPL-3.0"));
    }

    void f1_opens_the_manual_and_its_links_work() {
        WindowDriver studio;
        studio.press(Qt::Key_F1);
        auto& manual = studio.find<QTextBrowser>("Manual");
        QVERIFY(manual.isVisible() && manual.toPlainText().startsWith("The studio"));
        manual.setSource(QUrl("glossary.md"));
        QVERIFY(manual.toPlainText().startsWith("Glossary"));
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::WindowTest)
#include "window_test.moc"
