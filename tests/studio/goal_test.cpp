#include "app/studio/models/llama_settings.hpp"
#include "app/studio/models/text.hpp"
#include "app/studio/views/evaluate/evaluate_view.hpp"
#include "app/studio/views/goal/goal_dialog.hpp"
#include "tests/studio/process.hpp"
#include "tests/studio/runnable_checkpoint.hpp"
#include "tests/studio/window_driver.hpp"

#include <QClipboard>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QListWidget>
#include <QRadioButton>
#include <QScopeGuard>
#include <QSettings>
#include <QSpinBox>
#include <QTableView>

namespace bitlathe::studio::testing {
namespace {

constexpr const char* llama_programs = BITLATHE_TOOLS "/llama/bin";

bool lacks_llama() {
    return !QFileInfo::exists(QString(llama_programs) + "/llama-perplexity");
}

/// An empty window, as the program shows it.
struct Newcomer : WindowDriver {
    Newcomer() { window.set_asks_for_goal(true); }

    /// Qt's own search needs a class with a meta-object.
    template <class Widget>
    [[nodiscard]] Widget& only() const {
        for (QWidget* widget : window.findChildren<QWidget*>()) {
            if (auto* found = dynamic_cast<Widget*>(widget)) {
                return *found;
            }
        }
        throw std::out_of_range("there is no such widget");
    }
    [[nodiscard]] GoalDialog& goal() const { return only<GoalDialog>(); }
    [[nodiscard]] EvaluationSession& quality() const { return only<EvaluateView>().session(); }

    void click(const QString& name) {
        auto& button = find<QAbstractButton>(name);
        QTest::mouseClick(&button, Qt::LeftButton, {}, {8, button.height() / 2});
        ++clicks;
    }

    void click_entry(const QString& list_name, int row) const {
        auto& list = find<QListWidget>(list_name);
        QTest::mouseClick(list.viewport(), Qt::LeftButton, {}, list.visualItemRect(list.item(row)).center());
    }

    void type(const QString& field, const QString& text) const {
        named<QLineEdit>(goal(), field).setText(text);
    }

    [[nodiscard]] QString said() const {
        QStringList lines;
        for (const Message& message : named<MessageList>(goal(), "Errors and warnings").messages()) {
            lines.append(message.text);
        }
        return lines.join('\n');
    }

    [[nodiscard]] QStringList steps(int column) const {
        const QAbstractItemModel& cells = *named<QTableView>(goal(), "Steps").model();
        QStringList texts;
        for (int row = 0; row < cells.rowCount(); ++row) {
            texts.append(cells.index(row, column).data().toString());
        }
        return texts;
    }

    [[nodiscard]] bool can_start() const {
        QCoreApplication::processEvents();
        return QTest::qWaitFor([this] { return goal().job().can_start(); }, patience_ms);
    }

    [[nodiscard]] bool refuses(const QString& reason) const {
        QCoreApplication::processEvents();
        return QTest::qWaitFor([&] { return said().contains(reason); }, patience_ms) &&
               !goal().job().can_start();
    }

    [[nodiscard]] bool finishes() const {
        constexpr int long_enough_for_a_real_model_ms = 3'600'000;
        return QTest::qWaitFor([this] { return !goal().is_busy(); }, long_enough_for_a_real_model_ms) &&
               goal().job().stage() == GoalJob::Stage::done;
    }

    int clicks = 0;
};

/// As `bitlathe evaluate` measures it.
double divergence(const QString& source, const QString& file, const std::string& text) {
    const QString report = file + ".json";
    status_of(BITLATHE_PROGRAM, {"evaluate", source, file, "--text", QString::fromStdString(text), "--chunks",
                                 "16", "--llama-perplexity", llama_programs, "--report", report});
    return QJsonDocument::fromJson(contents(report))["candidates"][0]["kld"].toDouble();
}

} // namespace

class GoalTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() {
        QSettings().clear();
        remember_llama_folder(llama_programs);
        std::ranges::for_each(unfinished_jobs(), [](const QString& job) { QFile::remove(job); });
    }

    void a_checkpoint_becomes_a_checked_file_for_a_card_in_six_clicks_data() {
        QTest::addColumn<QString>("real");
        QTest::newRow("generated") << "";
        QTest::newRow("SmolLM2") << BITLATHE_SOURCE_DIR "/.models/SmolLM2-135M-Instruct";
    }

    void a_checkpoint_becomes_a_checked_file_for_a_card_in_six_clicks() {
        const QFETCH(QString, real);
        if (!real.isEmpty() && qEnvironmentVariableIsEmpty("BITLATHE_EXHAUSTIVE")) {
            QSKIP("skipped: it takes minutes; set BITLATHE_EXHAUSTIVE=1");
        }
        if (lacks_llama()) {
            QSKIP("skipped: llama.cpp is not installed; ./dev test installs it");
        }
        Newcomer user;
        const QString source = real.isEmpty() ? write_checkpoint(user.folder.filePath("Tiny")) : real;
        const QString name = QFileInfo(source).fileName();
        user.click("Open a checkpoint's folder…");
        QVERIFY(user.name_file(source));
        user.clicks += 2; // the folder, and Choose
        QVERIFY(user.goal().isVisible());
        user.click("The best file for a card");
        user.type("Card's memory", "920 M");
        ++user.clicks;
        if (!real.isEmpty()) {
            user.type("Folder", user.folder.filePath(name + "-GGUF"));
            // The reference build of llama.cpp takes most of an hour over the usual 64.
            named<QSpinBox>(user.goal(), "Chunks").setValue(8);
        }
        QVERIFY(user.can_start());
        QCOMPARE(user.steps(StepTable::step),
                 (QStringList{"Collect a full imatrix", "Choose each tensor's type",
                              "Write " + name + "-for-920M.gguf", "Check it against the nearest stock mix"}));
        user.click("&Start");
        QVERIFY2(user.finishes(), qPrintable(user.said()));
        QCOMPARE(user.clicks, 6);

        const QString file = user.folder.filePath(name + "-GGUF/" + name + "-for-920M.gguf");
        QCOMPARE(user.output(), file);
        QVERIFY(user.runner.report() != nullptr);
        QVERIFY(user.workspace.inputs().imatrix->span() != 0);
        QVERIFY(unfinished_jobs().isEmpty());
        QVERIFY(named<QLabel>(user.goal(), "Result").text().startsWith("Measured KL divergence"));
        user.click("Copy the llama-server &line");
        QVERIFY(QApplication::clipboard()->text().startsWith("llama-server --model " + file +
                                                             " --ctx-size 8192"));

        QCOMPARE(user.quality().results().size(), 1);
        QCOMPARE(user.quality().results().front().kld.value,
                 divergence(source, file, user.quality().setup().text()));
        const QString by_command = user.folder.filePath("by-command.gguf");
        QCOMPARE(status_of(BITLATHE_PROGRAM,
                           {"fit", source, "--vram", "920M", "--effort", "best", "--quantize", by_command,
                            "--imatrix", QString::fromStdString(user.workspace.inputs().imatrix->path())}),
                 0);
        QVERIFY(contents(by_command) == contents(file));
    }

    void a_ladder_gets_a_card_whose_command_makes_it_again_and_a_project_keeps_its_figures() {
        if (lacks_llama()) {
            QSKIP("skipped: llama.cpp is not installed; ./dev test installs it");
        }
        Newcomer user;
        const QString source = write_checkpoint(user.folder.filePath("Tiny"));
        const QString text = user.folder.filePath("check.txt");
        write_file(text, QByteArray("Pack my box with five dozen liquor jugs. ").repeated(40));
        QVERIFY(user.drop({source}));
        user.click("A ladder to publish");
        user.type("Files", "Q8_0, 3.5 bpw,iq2_m");
        user.type("Text to check on", text);
        named<QSpinBox>(user.goal(), "Chunks").setValue(4);
        QVERIFY(user.can_start());
        user.click("&Start");
        QVERIFY2(user.finishes(), qPrintable(user.said()));

        const QDir made(source + "-GGUF");
        const QString card = contents(made.filePath("README.md"));
        QVERIFY(card.startsWith("---\nlicense: 'mit'"));
        QVERIFY(!card.contains(user.folder.path()));
        QVERIFY(contents(source + "/README.md").endsWith("own card."));
        QStringList words = card.section("    bitlathe ", 1).trimmed().split(' ');
        words[1] = source;
        words[words.indexOf("--imatrix") + 1] = made.filePath("Tiny.imatrix.gguf");
        words[words.indexOf("--out-dir") + 1] = user.folder.filePath("again");
        QCOMPARE(status_of(BITLATHE_PROGRAM, words.first(words.indexOf("--evaluate"))), 0);
        for (const QString name : {"Tiny-Q8_0.gguf", "Tiny-3.5bpw.gguf", "Tiny-IQ2_M.gguf"}) {
            QVERIFY(contents(made.filePath(name)) == contents(user.folder.filePath("again/" + name)));
        }

        const std::vector<Evaluation> results = user.quality().results();
        QCOMPARE(results.size(), 3);
        QVERIFY(results[0].kld.value > results[2].kld.value);
        user.goal().close();
        user.window.activateWindow();
        auto& table = user.find<QTreeView>("Files to evaluate");
        QVERIFY(table.isVisible());
        table.setFocus();
        user.press(QKeySequence::Copy);
        const QStringList lines = QApplication::clipboard()->text().split('\n');
        QCOMPARE(lines[0], "File\tSize\tKLD\tTop token\tPPL\tSource's");
        QCOMPARE(lines[3].section('\t', 0, 0), "Tiny-Q8_0.gguf");
        QCOMPARE(lines[3].section('\t', 5), QString::number(results[2].source_perplexity.value, 'g', 4));

        const QString project = user.folder.filePath("work.bitlathe");
        QVERIFY(user.workspace.has_unsaved_work());
        user.workspace.save_project(project);
        QVERIFY(!user.workspace.has_unsaved_work());
        const auto figures_on_opening = [&] {
            Newcomer later;
            std::vector<double> figures;
            if (later.drop({project}) && later.quality().setup().text() == text.toStdString() &&
                later.quality().table().rowCount() == 3 && !later.workspace.has_unsaved_work()) {
                for (const Evaluation& result : later.quality().results()) {
                    figures.push_back(result.kld.value);
                }
                figures.push_back(static_cast<double>(later.messages().size()));
            }
            return figures;
        };
        const auto warnings = static_cast<double>(user.messages().size());
        QCOMPARE(figures_on_opening(),
                 (std::vector{results[0].kld.value, results[1].kld.value, results[2].kld.value, warnings}));
        write_file(made.filePath("Tiny-3.5bpw.gguf"), contents(made.filePath("Tiny-IQ2_M.gguf")));
        QCOMPARE(figures_on_opening(),
                 (std::vector{results[0].kld.value, results[2].kld.value, warnings + 1}));
        write_file(text, "Another text.");
        QCOMPARE(figures_on_opening().size(), 1);
    }

    void a_job_survives_a_restart_at_each_step_data() {
        QTest::addColumn<std::size_t>("steps_done");
        for (const std::size_t steps : {0, 1, 2}) {
            QTest::addRow("after %zu", steps) << steps;
        }
    }

    void a_job_survives_a_restart_at_each_step() {
        const QFETCH(std::size_t, steps_done);
        if (lacks_llama()) {
            QSKIP("skipped: llama.cpp is not installed; ./dev test installs it");
        }
        const QTemporaryDir home;
        const QString source = write_checkpoint(home.filePath("Tiny"));
        const QString file = source + "-GGUF/Tiny-3bpw.gguf";
        const auto set_out = [&](Newcomer& user) {
            QVERIFY(user.drop({source}));
            user.type("Size", "3bpw");
            named<QSpinBox>(user.goal(), "Chunks").setValue(4);
            user.click("Check the result by its KL divergence");
            QVERIFY(user.can_start());
            user.click("&Start");
        };
        {
            Newcomer user;
            set_out(user);
            QVERIFY2(user.finishes(), qPrintable(user.said()));
        }
        const QByteArray uninterrupted = contents(file);
        QVERIFY(QDir(source + "-GGUF").removeRecursively());
        {
            Newcomer user;
            set_out(user);
            QEventLoop until_there;
            connect(&user.goal().job(), &GoalJob::changed, &until_there, [&] {
                if (user.goal().job().steps_done() == steps_done) {
                    until_there.quit();
                }
            });
            until_there.exec();
        }

        Newcomer user;
        QCOMPARE(user.find<QListWidget>("Unfinished jobs").item(0)->text(), "Tiny");
        user.click_entry("Unfinished jobs", 0);
        QVERIFY(user.settle() && user.can_start());
        QVERIFY(user.workspace.project_path().isEmpty());
        QCOMPARE(user.steps(StepTable::step).contains("Collect a full imatrix"), steps_done == 0);
        user.click("&Start");
        if (user.question() != nullptr) { // The run may have ended as the window went.
            user.click("Replace");
        }
        QVERIFY2(user.finishes(), qPrintable(user.said()));
        QVERIFY(contents(file) == uninterrupted);
        QVERIFY(unfinished_jobs().isEmpty());
    }

    void the_exact_file_takes_the_imatrix_that_lies_beside_the_model() {
        Newcomer user;
        QVERIFY(user.drop({user.model}));
        user.click("llama-quantize's exact file");
        user.type("Mix", "iq2_xs");
        QVERIFY(user.refuses("IQ2_XS needs importance"));
        QTRY_VERIFY_WITH_TIMEOUT(user.said().contains("lies beside it"), patience_ms);
        user.click("Use demo.imatrix.gguf");
        QVERIFY(user.settle() && user.can_start());
        user.click("&Start");
        QVERIFY2(user.finishes(), qPrintable(user.said()));

        const QString direct = user.folder.filePath("direct.gguf");
        QCOMPARE(status_of(BITLATHE_PROGRAM,
                           {"quantize", "--imatrix", user.imatrix, user.model, direct, "IQ2_XS"}),
                 0);
        QVERIFY(contents(user.folder.filePath("demo-GGUF/demo-IQ2_XS.gguf")) == contents(direct));
        QCOMPARE(user.steps(StepTable::disk), QStringList{size_text(QFileInfo(direct).size())});
        user.workspace.set_mix(Mix::Q8_0);
        QCOMPARE(user.output(), user.folder.filePath("demo-GGUF/demo-Q8_0.gguf"));
    }

    void a_user_without_a_home_gets_the_file_and_no_folder_of_jobs() {
        Newcomer user;
        const auto restore = qScopeGuard(
            [home = qgetenv("HOME"), cache = qgetenv("XDG_CACHE_HOME"), here = QDir::currentPath()] {
                qputenv("HOME", home);
                qputenv("XDG_CACHE_HOME", cache);
                QDir::setCurrent(here);
            });
        QVERIFY(qunsetenv("HOME") && qunsetenv("XDG_CACHE_HOME") && QDir::setCurrent(user.folder.path()));
        QVERIFY(user.drop({user.model}));
        user.click("llama-quantize's exact file");
        user.type("Mix", "Q8_0");
        QVERIFY(user.can_start());
        user.click("&Start");
        QVERIFY2(user.finishes(), qPrintable(user.said()));
        QCOMPARE(QDir().entryList(QDir::Dirs | QDir::NoDotAndDotDot), QStringList{"demo-GGUF"});
    }

    void a_pin_that_is_set_during_the_fit_holds() {
        Newcomer user;
        QVERIFY(user.drop({user.model}) && user.can_start());
        user.click("&Start");
        QCOMPARE(user.steps(StepTable::state), (QStringList{"running", ""}));
        user.workspace.pin(user.row_of("blk.0.ffn_up.weight"), Type::F16);
        QVERIFY2(user.finishes(), qPrintable(user.said()));
        QCOMPARE(Model::open(user.output().toStdString())->find("blk.0.ffn_up.weight")->type, Type::F16);
    }

    void figures_from_another_text_replace_none_in_the_quality_tab() {
        Newcomer user;
        QVERIFY(user.open());
        const auto offer = [&](const char* text, const std::string& file) {
            Q_EMIT user.workspace.measurements_offered({text, 16, {{file, 1, Evaluation{.path = file}}}});
        };
        offer("real.txt", "first.gguf");
        offer("own.txt", "second.gguf");
        QCOMPARE(user.quality().setup().text(), "real.txt");
        QCOMPARE(user.quality().table().rowCount(), 2);
        QCOMPARE(user.quality().results().size(), 1);
        QCOMPARE(user.quality().results().front().path, "first.gguf");
    }

    void what_cannot_work_is_refused_before_any_step() {
        Newcomer user;
        QVERIFY(user.drop({write_checkpoint(user.folder.filePath("Tiny"))}));
        if (!lacks_llama()) {
            user.type("Text to check on", '"' + user.folder.filePath("mistyped.txt") + '"');
            QVERIFY(user.refuses(user.folder.filePath("mistyped.txt: cannot open")));
        }
        user.click("Collect a full imatrix, which lowers the error most");
        remember_llama_folder(user.folder.path());
        write_file(user.folder.filePath("text.txt"), "words");
        user.type("Text to check on", user.folder.filePath("text.txt"));
        QVERIFY(user.refuses("Untick the check, or mend this: " + user.folder.path()));
        user.click("Check the result by its KL divergence");
        QVERIFY(user.can_start());

        user.type("Size", "<b>big");
        QVERIFY(user.refuses("Size: '<b>big' is neither a mix"));
        user.type("Size", "1bpw");
        QVERIFY(user.refuses("even the smallest types take"));
        user.click("The best file for a card");
        user.type("Card's memory", "12");
        QVERIFY(user.refuses("the context and the driver alone take"));
        user.click("A ladder to publish");
        user.type("Files", "Q8_0,IQ2_M");
        QVERIFY(user.refuses("IQ2_M: "));
        user.type("Files", "Q8_0,q8_0");
        QVERIFY(user.refuses("'Q8_0' is there twice"));
        user.type("Files", "Q8_0");
        user.type("Folder", user.model + "/out");
        QVERIFY(user.refuses("is a file"));
        QVERIFY(!QFileInfo::exists(user.folder.filePath("Tiny-GGUF")));
    }

    void the_empty_window_lists_the_checkpoints_in_the_hugging_face_cache() {
        const QTemporaryDir cache;
        qputenv("HF_HUB_CACHE", cache.path().toUtf8());
        for (const QString repository :
             {"models--an-owner--Tiny", "models--b--No-weights", "datasets--c--Text"}) {
            write_checkpoint(cache.filePath(repository + "/snapshots/abc"));
            QDir().mkpath(cache.filePath(repository + "/refs"));
            write_file(cache.filePath(repository + "/refs/main"), "abc");
        }
        QVERIFY(QFile::remove(cache.filePath("models--b--No-weights/snapshots/abc/model.safetensors")));
        Newcomer user;
        QTRY_VERIFY_WITH_TIMEOUT(user.showing<QListWidget>() != nullptr, patience_ms);
        QCOMPARE(user.showing<QListWidget>()->count(), 1);
        QCOMPARE(user.showing<QListWidget>()->item(0)->text(), "an-owner/Tiny");
        user.click_entry("In the Hugging Face cache", 0);
        QVERIFY(user.settle());
        qunsetenv("HF_HUB_CACHE");
        QCOMPARE(named<QLineEdit>(user.goal(), "Folder").text(), QDir::home().filePath("Tiny-GGUF"));
    }

    void a_quantized_file_is_shown_as_it_is_and_leads_to_its_source() {
        Session maker;
        QVERIFY(maker.open() && maker.run());
        QCOMPARE(maker.output(), maker.folder.filePath("demo-Q4_K_M.gguf"));
        Newcomer user;
        QVERIFY(user.drop({maker.output()}));
        QVERIFY(user.showing<QDialog>() == nullptr);
        QVERIFY(std::ranges::equal(user.workspace.plan().tensors, maker.workspace.plan().tensors, {},
                                   &PlannedTensor::type, &PlannedTensor::type));
        QCOMPARE(user.messages().size(), 1);
        user.click("Open its source…");
        QVERIFY(user.name_file(maker.model));
        QTRY_VERIFY_WITH_TIMEOUT(user.question() != nullptr, patience_ms);
        user.answer("Inspect it");
        QVERIFY(user.settle() && user.runner.shows_opened_file());
        QCOMPARE(user.workspace.recipe().mix, Mix::Q4_K_M);
    }

    void gpu_layers_reach_llama_perplexity() {
        if (lacks_llama()) {
            QSKIP("skipped: llama.cpp is not installed; ./dev test installs it");
        }
        Newcomer user;
        QVERIFY(user.drop({write_checkpoint(user.folder.filePath("Tiny"))}));
        named<QSpinBox>(user.goal(), "GPU layers").setValue(7);
        QVERIFY(user.can_start());
        QCOMPARE(user.goal().job().route()->collection.gpu_layers, 7);
        write_file(user.folder.filePath("text.txt"), "words");
        TextSetup& setup = user.quality().setup();
        setup.set_text(user.folder.filePath("text.txt"));
        QTRY_VERIFY_WITH_TIMEOUT(setup.evaluator().has_value(), patience_ms);
        QCOMPARE(setup.evaluator()->options().program_arguments, (std::vector<std::string>{"-ngl", "7"}));
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::GoalTest)
#include "goal_test.moc"
