#include "app/studio/launch.hpp"
#include "app/studio/models/choices.hpp"
#include "app/studio/models/tensor_table_model.hpp"
#include "app/studio/models/text.hpp"
#include "tests/studio/session.hpp"

#include <QAbstractItemModelTester>
#include <QSignalSpy>

#include <latch>

namespace bitlathe::studio::testing {

class ModelsTest : public QObject {
    Q_OBJECT

    using Table = TensorTableModel;

    struct TestedTable : Table {
        explicit TestedTable(Session& session) : Table(session.workspace, session.runner) {}

        [[nodiscard]] QString cell(int row, Column column) const {
            return index(row, column).data().toString();
        }
        bool pin(int row, const QString& choice) { return setData(index(row, type), choice, Qt::EditRole); }

        QAbstractItemModelTester tester{this};
    };

private Q_SLOTS:
    void a_superseded_job_is_stopped_and_its_answer_dropped() {
        std::latch stopped(1);
        QStringList answers;
        BackgroundJob job;
        job.start([&](const BackgroundJob::Context& context) {
            while (!context.stop.stop_requested()) {
                std::this_thread::yield();
            }
            context.post([&] { answers.append("old progress"); });
            stopped.count_down();
            return [&] { answers.append("old"); };
        });
        job.start([&](const BackgroundJob::Context& context) {
            stopped.wait();
            context.post([&] { answers.append("new progress"); });
            return [&] { answers.append("new"); };
        });

        QVERIFY(QSignalSpy(&job, &BackgroundJob::finished).wait(patience_ms));
        QCOMPARE(answers, QStringList({"new progress", "new"}));
        QVERIFY(!job.is_busy());
    }

    void figures_read_well() {
        QCOMPARE(percent_text(1), "100%");
        QCOMPARE(percent_text(0.9999999), "99.99%");
        QCOMPARE(percent_text(0.57), "57.00%");
        QCOMPARE(error_text(0), "lossless");
        QCOMPARE(error_text(1.234e-5), "1.23e-05");
        QCOMPARE(count_text(999.6e6), "1G");
        QCOMPARE(clock_text(3723), "1:02:03");
        const RunStatus status{.stage = RunStatus::Stage::running,
                               .weights_done = 824'000'000,
                               .weights_total = 6'592'000'000,
                               .seconds = 2};
        QCOMPARE(status.text(), "12% · 412M weights/s · 0:14 left");
    }

    void a_file_that_fails_to_load_changes_nothing() {
        Session session;
        QVERIFY(session.open_with_imatrix());
        const Inputs before = session.workspace.inputs();
        const QString cut = session.folder.filePath("cut.gguf");
        write_file(cut, contents(session.model).left(100));

        const QSignalSpy failures(&session.workspace, &Workspace::load_failed);
        session.workspace.open_model(cut);
        session.workspace.open_imatrix(cut);
        session.workspace.open_reference(cut);
        QVERIFY(session.settle());

        QCOMPARE(failures.size(), 3);
        QVERIFY(failures[0][0].toString().contains("cut.gguf"));
        QVERIFY(session.workspace.inputs().model == before.model);
        QVERIFY(session.workspace.inputs().imatrix == before.imatrix);
        QCOMPARE(session.workspace.inputs().reference.name(), "builtin");
    }

    void another_model_starts_afresh() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open_with_imatrix());
        const int rows = table.rowCount();
        QVERIFY(table.pin(session.row_of("blk.1.ffn_up.weight"), "Q8_0"));
        session.workspace.select(rows - 1);
        QVERIFY(session.run());

        const Session smaller({.layers = 1, .width = 256, .feed_forward = 256, .vocabulary = 256});
        session.workspace.open_model(smaller.model);
        QVERIFY(session.settle());

        QVERIFY(table.rowCount() < rows);
        QVERIFY(session.workspace.recipe().pins.empty());
        QVERIFY(!session.workspace.inputs().imatrix);
        QCOMPARE(session.workspace.selection(), std::optional<std::size_t>(session.row_of("output.weight")));
        QCOMPARE(table.cell(session.row_of("blk.0.ffn_up.weight"), Table::mse), "");
        QCOMPARE(session.output(), smaller.folder.filePath("ggml-model-Q4_K_M.gguf"));
    }

    void every_type_can_be_pinned_and_the_size_is_exact() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open_with_imatrix());
        const int row = session.row_of("blk.0.ffn_up.weight");
        const auto choices = table.index(row, Table::type).data(Table::choices_role).value<Choices>();
        QCOMPARE(choices.size(), 1 + 28);

        for (const Choice& choice : choices.sliced(1)) {
            QVERIFY2(table.pin(row, choice.name), qPrintable(choice.name + ": " + choice.detail));
            QCOMPARE(table.cell(row, Table::type), choice.name);
            QVERIFY2(session.run(), qPrintable(choice.name));
            QCOMPARE(contents(session.output()).size(),
                     static_cast<qsizetype>(session.workspace.plan().bytes()));
        }
        QVERIFY(table.pin(row, automatic_choice));
        QCOMPARE(table.cell(row, Table::type), "Q4_K");
    }

    void a_type_that_cannot_be_used_says_why_and_is_refused() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open());
        const int row = session.row_of("blk.0.ffn_up.weight");

        const Choices choices = tensor_type_choices(session.workspace.plan(), row);
        const auto needy = std::ranges::find(choices, QString("IQ2_XXS"), &Choice::name);
        QVERIFY(needy != choices.end() && !needy->enabled);
        QVERIFY2(needy->detail.contains("importance") || needy->detail.contains("imatrix"),
                 qPrintable(needy->detail));
        QVERIFY(!table.pin(row, "IQ2_XXS"));
        QVERIFY(!table.pin(session.row_of("blk.0.attn_norm.weight"), "Q8_0"));
        QVERIFY(session.workspace.recipe().pins.empty());
    }

    void a_quantized_model_runs_only_once_requantizing_is_allowed() {
        Session session;
        QVERIFY(session.open());
        session.workspace.set_mix(Mix::Q8_0);
        QVERIFY(session.run());
        session.model = session.output();
        QVERIFY(session.open());

        session.workspace.set_mix(Mix::Q4_0);
        QVERIFY(!session.runner.can_start());
        session.workspace.set_allow_requantize(true);
        QVERIFY(session.run());
    }

    void an_edit_withdraws_only_the_figures_that_it_makes_untrue() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open());
        QVERIFY(session.run());
        const int edited = session.row_of("blk.0.ffn_up.weight");
        const int other = session.row_of("blk.1.ffn_up.weight");
        QCOMPARE(table.index(edited, Table::mse).data(Table::sort_role).toDouble(),
                 *session.runner.report()->tensors[edited].mse);
        QCOMPARE(table.cell(session.row_of("blk.0.attn_norm.weight"), Table::mse), "lossless");

        QVERIFY(table.pin(edited, "Q8_0"));
        QCOMPARE(table.cell(edited, Table::mse), "");
        QCOMPARE(table.cell(other, Table::agreement), "100%");
        QVERIFY(!session.runner.report());

        session.workspace.open_imatrix(session.imatrix);
        QVERIFY(session.settle());
        QCOMPARE(table.cell(other, Table::mse), "");
    }

    void an_unavailable_device_is_disabled_with_the_reason() {
        const std::vector<DeviceStatus> devices{{"cuda", false, "no driver"}, {"cpu:scalar", true, "any"}};
        const Choices choices = device_choices(devices);
        QCOMPARE(choices.size(), 3);
        QVERIFY(choices[0].enabled && !choices[1].enabled && choices[2].enabled);
        QCOMPARE(choices[1].detail, "no driver");
    }

    void bad_flags_are_refused() {
        QVERIFY_THROWS_EXCEPTION(Error, std::ignore = parse_options({"studio", "--type", "Q9", "a.gguf"}));
        QVERIFY_THROWS_EXCEPTION(Error, std::ignore = parse_options({"studio", "--run"}));
        QVERIFY_THROWS_EXCEPTION(Error, std::ignore = parse_options({"studio", "a.gguf", "b.gguf"}));
        QVERIFY(parse_options({"studio", "a.gguf", "--type", "q5_k"}).mix == Mix::Q5_K_M);
    }

    void a_launch_does_not_run_without_what_it_was_given_data() {
        QTest::addColumn<QStringList>("flags");
        QTest::newRow("missing imatrix") << QStringList{"--imatrix", "absent.gguf"};
        QTest::newRow("missing reference") << QStringList{"--reference", "absent.gguf"};
        QTest::newRow("unknown device") << QStringList{"--device", "abacus"};
        QTest::newRow("mix that needs an imatrix") << QStringList{"--type", "IQ2_XXS"};
    }

    void a_launch_does_not_run_without_what_it_was_given() {
        QFETCH(QStringList, flags);
        Session session;
        const QStringList before = session.files();
        const Launch launch(parse_options(QStringList{"studio", session.model, "--run"} + flags),
                            session.workspace, session.runner);
        QSignalSpy finished(&launch, &Launch::finished);

        QVERIFY(finished.wait(patience_ms));
        QVERIFY(!finished[0][0].toStringList().isEmpty());
        QCOMPARE(session.files(), before);
    }
};

} // namespace bitlathe::studio::testing

QTEST_GUILESS_MAIN(bitlathe::studio::testing::ModelsTest)
#include "models_test.moc"
