#include "app/studio_help.hpp"
#include "tests/studio/process.hpp"
#include "tests/studio/window_driver.hpp"

#include <QScopeGuard>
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
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::ProgramTest)
#include "program_test.moc"
