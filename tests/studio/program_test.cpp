#include "app/studio/launch.hpp"
#include "app/studio_help.hpp"
#include "engine/error.hpp"
#include "tests/studio/process.hpp"
#include "tests/studio/window_driver.hpp"

#include <QScopeGuard>
#include <QSignalSpy>
#include <QTabWidget>
#include <QTest>

namespace bitlathe::studio::testing {

class ProgramTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void the_program_runs_from_flags_and_saves_a_screenshot() {
        const Session files;
        const QString output = files.folder.filePath("out.gguf");
        const QString picture = files.folder.filePath("window.png");
        QCOMPARE(status_of(BITLATHE_STUDIO_PROGRAM,
                           {files.model, "--imatrix", files.imatrix, "--reference", "builtin", "--type",
                            "q6_k", "--output", output, "--run", "--screenshot", picture}),
                 0);
        QCOMPARE(Model::open(output.toStdString())->find("blk.0.attn_q.weight")->type, Type::Q6_K);
        QVERIFY(QRect(0, 0, 1366, 768).contains(QImage(picture).rect()));

        QCOMPARE(
            status_of(BITLATHE_STUDIO_PROGRAM, {files.folder.filePath("absent"), "--screenshot", picture}),
            1);
    }

    void a_screenshot_without_any_font_fails() {
        const Session files;
        QFile settings(files.folder.filePath("fonts.conf"));
        QVERIFY(settings.open(QFile::WriteOnly) && settings.write("<fontconfig/>") > 0 && settings.flush());
        const Finished finished =
            run_program("/usr/bin/env", {"FONTCONFIG_FILE=" + settings.fileName(), BITLATHE_STUDIO_PROGRAM,
                                         "--screenshot", files.folder.filePath("window.png")});
        QCOMPARE(finished.status, 1);
        QVERIFY2(finished.output.contains("no font is installed"), finished.output.constData());
    }

    void help_and_the_version_need_no_display() {
        const QByteArray platform = qgetenv("QT_QPA_PLATFORM");
        const auto restore = qScopeGuard([&platform] { qputenv("QT_QPA_PLATFORM", platform); });
        qputenv("QT_QPA_PLATFORM", "no-such-platform");

        const Finished version = run_program(BITLATHE_STUDIO_PROGRAM, {"--version"});
        QCOMPARE(version.status, 0);
        QVERIFY(version.output.startsWith("bitlathe-studio "));

        const Finished help = run_program(BITLATHE_STUDIO_PROGRAM, {"--help"});
        QCOMPARE(help.status, 0);
        QVERIFY(help.output.contains(studio_help().examples.front().c_str()));
        for (const FlagHelp& flag : studio_help().flags) {
            QVERIFY2(help.output.contains(("  " + flag.name + ' ').c_str()), flag.name.c_str());
        }
    }

    void the_shell_completes_the_tabs_that_the_window_has() {
        const WindowDriver studio;
        const auto& tabs = studio.find<QTabWidget>("Views of the plan");
        QStringList titles;
        for (int tab = 0; tab < tabs.count(); ++tab) {
            titles.append(tabs.tabText(tab).toLower());
        }
        QCOMPARE(titles.join('|'), studio_tabs);
    }

    void the_run_flag_keeps_llama_quantizes_name() {
        const Session session;
        QCOMPARE(status_of(BITLATHE_STUDIO_PROGRAM,
                           {session.model, "--run", "--screenshot", session.folder.filePath("window.png")}),
                 0);
        QVERIFY(session.files().contains("ggml-model-Q4_K_M.gguf"));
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

QTEST_MAIN(bitlathe::studio::testing::ProgramTest)
#include "program_test.moc"
