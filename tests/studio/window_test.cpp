#include "app/studio/charts/tensor_chart.hpp"
#include "tests/studio/window_driver.hpp"

#include <QLabel>
#include <QLineEdit>
#include <QProcess>
#include <QTextDocument>

namespace bitlathe::studio::testing {

class WindowTest : public QObject {
    Q_OBJECT

    static constexpr const char* error_chart = "MSE per tensor, by layer";
    static constexpr const char* agreement_chart = "Block agreement per tensor, by layer";

    /// Starts a run that would take many seconds.
    static bool start_long_run(WindowDriver& studio) {
        if (!studio.open_with_imatrix()) {
            return false;
        }
        studio.runner.set_device("cpu:scalar");
        studio.click("Run");
        return studio.runner.is_running();
    }

private Q_SLOTS:
    void the_window_writes_what_the_command_line_writes() {
        WindowDriver studio;
        const QString expected = studio.folder.filePath("expected.gguf");
        QCOMPARE(
            QProcess::execute(BITLATHE_PROGRAM, {"quantize", "--imatrix", studio.imatrix, "--tensor-type",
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
        constexpr int matrices = 2 + 7 * tiny_shape.layers;
        QCOMPARE(studio.find<TensorChart>(error_chart).drawn_points(0), matrices);
        QCOMPARE(studio.find<TensorChart>(error_chart).drawn_points(1), matrices);
        QCOMPARE(studio.find<TensorChart>(agreement_chart).drawn_points(0), matrices);
        QCOMPARE(studio.find<TensorChart>(agreement_chart).drawn_points(1), 0);
        QCOMPARE(studio.find<TensorChart>(agreement_chart).accessibleDescription(),
                 "Reference: expected.gguf");
    }

    void a_reference_that_differs_is_marked() {
        WindowDriver studio;
        const QString without_imatrix = studio.folder.filePath("plain.gguf");
        QCOMPARE(QProcess::execute(BITLATHE_PROGRAM, {"quantize", studio.model, without_imatrix, "Q4_K_M"}),
                 0);
        studio.workspace.open_reference(without_imatrix);
        QVERIFY(studio.open_with_imatrix());
        QVERIFY(studio.pin("blk.0.attn_q.weight", "F32"));
        QVERIFY(studio.run());

        QVERIFY(studio.find<TensorChart>(agreement_chart).drawn_points(1) > 0);
        QVERIFY(studio.find<TensorChart>(agreement_chart)
                    .accessibleDescription()
                    .endsWith("1 tensor not compared"));
        QCOMPARE(studio.find<TensorChart>(error_chart).drawn_points(2), 1);
    }

    void charts_fill_in_during_a_run_and_cancelling_leaves_no_file() {
        WindowDriver studio(DemoShape{});
        const QStringList before = studio.files();
        QVERIFY(start_long_run(studio));
        QVERIFY(!studio.find<ChoiceBox>("Mix").isEnabled());
        QVERIFY(!studio.window.commands().open_model.isEnabled());
        const TensorChart& chart = studio.find<TensorChart>(error_chart);
        QVERIFY(QTest::qWaitFor([&] { return chart.drawn_points(1) > 0; }, patience_ms));

        studio.click("Cancel");
        QVERIFY(studio.settle());
        QCOMPARE(studio.runner.status().stage, RunStatus::Stage::cancelled);
        QCOMPARE(studio.files(), before);
        QVERIFY(studio.find<QPushButton>("Run").isEnabled());
    }

    void it_asks_before_closing_during_a_run() {
        WindowDriver studio(DemoShape{});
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
        QVERIFY(studio.messages()[0].is_error && studio.messages()[0].text.contains("absent.gguf"));
        studio.click("Dismiss");
        QTRY_VERIFY(studio.messages().isEmpty());

        QVERIFY(studio.open());
        studio.workspace.set_output(studio.model);
        QVERIFY(studio.messages().value(0).is_error);
        QVERIFY(!studio.find<QPushButton>("Run").isEnabled());
        studio.workspace.set_output({});
        QVERIFY(studio.messages().isEmpty());

        QVERIFY(QFile::resize(studio.model, 100'000));
        QVERIFY(!studio.run());
        QVERIFY(studio.messages().value(0).is_error);
        QVERIFY(!QFile::exists(studio.output()));
    }

    void the_table_and_the_charts_share_one_selection() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QCoreApplication::processEvents();
        auto& filter = studio.find<QLineEdit>("Filter tensors by name");
        QTest::keyClicks(&filter, "FFN_UP");
        QCOMPARE(studio.table().model()->rowCount(), int{tiny_shape.layers});
        studio.table().selectRow(1);
        QCOMPARE(studio.workspace.selection(),
                 std::optional<std::size_t>(studio.row_of("blk.1.ffn_up.weight")));

        auto& chart = studio.find<TensorChart>(error_chart);
        QTest::mouseClick(&chart, Qt::LeftButton, {}, chart.position_of(1));
        QCOMPARE(filter.text(), "");
        QCOMPARE(studio.table().selectionModel()->selectedRows().value(0).data(), "token_embd.weight");
    }

    void tensors_that_are_never_quantized_are_listed_on_request() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(!studio.listed("blk.0.attn_norm.weight").isValid());
        studio.find<QAbstractButton>("Show tensors that are never quantized").click();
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

    void the_program_runs_from_flags_and_saves_a_screenshot() {
        const Session files;
        const QString output = files.folder.filePath("out.gguf");
        const QString picture = files.folder.filePath("window.png");
        QCOMPARE(QProcess::execute(BITLATHE_STUDIO_PROGRAM,
                                   {files.model, "--imatrix", files.imatrix, "--reference", "builtin",
                                    "--type", "q6_k", "--output", output, "--run", "--screenshot", picture}),
                 0);
        QCOMPARE(Model::open(output.toStdString())->find("blk.0.attn_q.weight")->type, Type::Q6_K);
        QVERIFY(QRect(0, 0, 1366, 768).contains(QImage(picture).rect()));

        QCOMPARE(QProcess::execute(BITLATHE_STUDIO_PROGRAM,
                                   {files.folder.filePath("absent"), "--screenshot", picture}),
                 1);
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::WindowTest)
#include "window_test.moc"
