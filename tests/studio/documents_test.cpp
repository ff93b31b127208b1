#include "app/studio/models/fit/fit_session.hpp"
#include "app/studio/models/text.hpp"
#include "tests/studio/process.hpp"
#include "tests/studio/window_driver.hpp"
#include "tests/support/tiny_checkpoint.hpp"

#include <QJsonDocument>
#include <QJsonObject>
#include <QSettings>

namespace bitlathe::studio::testing {

/// Opening models, imatrices, references and projects in the window, and saving projects.
class DocumentsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() { QSettings().clear(); }

    void dropped_files_find_their_places_and_a_quantized_one_is_inspected() {
        WindowDriver studio;
        const QString theirs = studio.folder.filePath("theirs.gguf");
        const QString report = studio.folder.filePath("theirs.json");
        QCOMPARE(status_of(BITLATHE_PROGRAM, {"quantize", "--imatrix", studio.imatrix, "--report", report,
                                              studio.model, theirs, "Q3_K_M"}),
                 0);
        const QStringList before = studio.files();
        QVERIFY(studio.drop({theirs, studio.imatrix, studio.model}));
        QCOMPARE(studio.workspace.inputs().model->path(), studio.model.toStdString());
        QVERIFY(studio.workspace.inputs().imatrix);
        studio.answer("Inspect it");
        QVERIFY(studio.settle());

        const int row = studio.row_of("blk.0.ffn_up.weight");
        QCOMPARE(studio.listed("blk.0.ffn_up.weight").siblingAtColumn(TensorTableModel::file_type).data(),
                 "Q3_K");
        QCOMPARE(studio.runner.measured(row)->mse,
                 QJsonDocument::fromJson(contents(report))["tensors"][row]["mse"].toDouble());
        QVERIFY(studio.runner.measured(row)->weighted_mse);
        QCOMPARE(studio.files(), before);
        const QLabel& summary = *studio.window.findChild<QLabel*>("summary");

        studio.window.commands().no_imatrix.trigger();
        QTRY_VERIFY_WITH_TIMEOUT(studio.runner.report() && !studio.runner.measured(row)->weighted_mse,
                                 patience_ms);
        QVERIFY(summary.text().startsWith("Inspected file: " + size_text(QFileInfo(theirs).size())));
        studio.click("Use its types");
        QCOMPARE(studio.workspace.plan().tensors[row].type, Type::Q3_K);
        studio.click("Close the file");
        QVERIFY(!studio.runner.measured(row));
        QVERIFY(summary.text().contains(" bytes)"));
    }

    void a_checkpoint_opens_from_its_folder_a_file_or_a_project_and_runs() {
        WindowDriver studio;
        const QString folder = studio.folder.filePath("Tiny-1B");
        QVERIFY(QDir().mkdir(folder));
        for (const auto& [name, content] : bitlathe::testing::tiny_checkpoint()) {
            bitlathe::testing::write_checkpoint_file(folder.toStdString() + '/' + name, content);
        }
        QVERIFY(studio.drop({folder}));
        QCOMPARE(studio.window.windowTitle(), "Tiny-1B[*]");
        QVERIFY(studio.run());
        QCOMPARE(Model::open((folder + "/Tiny-1B-Q4_K_M.gguf").toStdString())
                     ->metadata()
                     .string("general.license"),
                 "mit");
        const QString project = studio.folder.filePath("work.bitlathe");
        studio.workspace.save_project(project);

        const QString moved = studio.folder.filePath("Moved");
        QVERIFY(QDir().rename(folder, moved));
        for (const QString& path : {project, moved + "/README.md", moved + "/model.safetensors"}) {
            WindowDriver again;
            QVERIFY(again.drop({path}));
            QCOMPARE(again.workspace.inputs().model->path(), moved.toStdString());
        }
    }

    void a_bad_file_leaves_the_work_as_it_was() {
        WindowDriver studio;
        QVERIFY(studio.open());
        QVERIFY(studio.run());
        studio.workspace.set_mix(Mix::Q5_K_M);
        const Request before = studio.workspace.request();
        const std::map<QString, QByteArray> files{{"cut.gguf", contents(studio.model).left(100)},
                                                  {"empty", ""},
                                                  {"rules.txt", "ffn=q9_z"},
                                                  {"work.bitlathe", "{"}};
        for (const auto& [name, content] : files) {
            write_file(studio.folder.filePath(name), content);
            QVERIFY(studio.drop({studio.folder.filePath(name)}));
            QVERIFY2(studio.messages().value(0).text.contains(name), qPrintable(name));
        }
        studio.runner.open_file(studio.imatrix);
        QVERIFY(studio.settle());
        QVERIFY(studio.messages().value(0).text.contains("has no tensor"));
        QVERIFY(studio.workspace.request() == before);
        QVERIFY(studio.runner.overlay());
    }

    void an_imatrix_opened_as_a_model_waits_for_its_model() {
        WindowDriver studio;
        studio.window.commands().documents.open_as(FileRole::model, studio.imatrix);
        QVERIFY(studio.settle() && !studio.workspace.has_model());
        QVERIFY(studio.messages().value(0).text.contains("is an importance matrix"));
        QVERIFY(studio.open() && studio.workspace.inputs().imatrix);
        QVERIFY(studio.messages().isEmpty());
    }

    void an_imatrix_of_another_model_is_questioned_and_never_offered() {
        for (const auto& [shape, evidence] :
             {std::pair{DemoShape{1, 256, 512, 256}, "it ends after 1 of the 2 layers"},
              {DemoShape{3, 256, 512, 256}, "7 of its 21 entries fit no tensor"}}) {
            const Session other(shape);
            WindowDriver studio;
            QVERIFY(QFile::copy(other.imatrix, studio.folder.filePath("demo.z.imatrix.gguf")));
            QVERIFY(studio.open());
            QTRY_COMPARE_WITH_TIMEOUT(studio.workspace.nearby_imatrix(), studio.imatrix.toStdString(),
                                      patience_ms);
            QVERIFY(studio.drop({other.imatrix}));
            QVERIFY(named<QAbstractButton>(studio.window, "Imatrix").isEnabled());
            QVERIFY2(studio.messages().value(0).text.contains(evidence),
                     qPrintable(studio.messages().value(0).text));
            studio.click("Use no imatrix");
            QVERIFY(studio.settle() && studio.messages().isEmpty());
        }
    }

    void the_proposed_name_is_never_the_references() {
        Session session;
        QVERIFY(session.open() && session.run());
        session.workspace.open_reference(session.output());
        QVERIFY(session.settle() && session.runner.can_start());
        QCOMPARE(session.output(), session.folder.filePath("ggml-model-Q4_K_M.gguf"));
    }

    void it_asks_before_losing_edits_and_for_a_model_that_has_gone() {
        WindowDriver studio;
        const QString project = studio.folder.filePath("work.bitlathe");
        QVERIFY(studio.open());
        QVERIFY(studio.pin("blk.0.attn_q.weight", "Q8_0"));
        QVERIFY(!studio.window.close());
        studio.answer("Save");
        QVERIFY(studio.name_file(project));
        QTRY_VERIFY(!studio.window.isVisible());

        WindowDriver again;
        QVERIFY(QFile::remove(studio.model));
        QVERIFY(again.drop({project}));
        QVERIFY(!again.workspace.has_model());
        again.answer("Find it…");
        QVERIFY(again.name_file(again.model));
        QCOMPARE(again.workspace.pinned_type(again.row_of("blk.0.attn_q.weight")), Type::Q8_0);
    }

    void a_project_keeps_the_choices_behind_a_fit_and_the_next_model_does_not() {
        WindowDriver studio;
        QVERIFY(studio.open_with_imatrix());
        FitSession& fit = studio.window.page().fit_session();
        fit.set_active(true);
        studio.workspace.pin_all(std::vector<std::size_t>{std::size_t(studio.row_of("blk.0.attn_v.weight")),
                                                          std::size_t(studio.row_of("blk.1.attn_v.weight"))},
                                 Type::Q8_0);
        fit.set_excluded({Type::Q6_K, Type::IQ4_XS});
        QTRY_VERIFY_WITH_TIMEOUT(fit.curve() != nullptr && fit.is_settled(), patience_ms);
        fit.fit_to(1'400'000);
        QTRY_VERIFY_WITH_TIMEOUT(fit.is_fitted() && fit.is_settled(), patience_ms);
        QCOMPARE(studio.workspace.recipe().mix, Mix::Q8_0);
        QCOMPARE(with_own_pins_only(studio.workspace.recipe()).pins,
                 (decltype(Recipe::pins){{"blk.*.attn_v.weight", Type::Q8_0}}));
        studio.workspace.save_project(studio.folder.filePath("work.bitlathe"));

        WindowDriver later;
        QVERIFY(later.drop({studio.folder.filePath("work.bitlathe")}));
        QVERIFY(later.window.page().fit_session().choices() ==
                (FitChoices{1'400'000, {Type::Q6_K, Type::IQ4_XS}}));
        QVERIFY(later.workspace.recipe() == studio.workspace.recipe());
        QVERIFY(!later.workspace.has_unsaved_work());
        later.workspace.set_option(option_for("--effort"), "best");
        QVERIFY(!later.window.commands().run.isEnabled()); // until the stale fit has been replaced
        QVERIFY(later.settle() && later.window.commands().run.isEnabled());
        QVERIFY(later.open());
        QVERIFY(later.workspace.recipe() == Recipe{});

        const QString scripted = studio.folder.filePath("scripted.gguf");
        const Session other({.layers = 3, .width = 256, .feed_forward = 512, .vocabulary = 256});
        QCOMPARE(status_of(BITLATHE_STUDIO_PROGRAM,
                           {studio.folder.filePath("work.bitlathe"), "--imatrix", other.imatrix, "--output",
                            scripted, "--run", "--screenshot", studio.folder.filePath("window.png")}),
                 0);
        const auto written = Model::open(scripted.toStdString());
        QVERIFY(std::ranges::equal(written->tensors(), studio.workspace.plan().tensors, {}, &TensorInfo::type,
                                   &TensorInfo::type));
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::DocumentsTest)
#include "documents_test.moc"
