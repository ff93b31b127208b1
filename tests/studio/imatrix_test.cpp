#include "app/studio/charts/chart.hpp"
#include "app/studio/models/fit/damage_shares.hpp"
#include "app/studio/views/chart_panel.hpp"
#include "app/studio/views/imatrix/coverage_view.hpp"
#include "app/studio/views/imatrix/make_imatrix_dialog.hpp"
#include "engine/gguf/writer.hpp"
#include "engine/imatrix/writer.hpp"
#include "engine/os/input_file.hpp"
#include "tests/studio/chart_fixtures.hpp"
#include "tests/studio/dialog_driver.hpp"
#include "tests/studio/process.hpp"

#include <QPlainTextEdit>
#include <QProgressBar>
#include <QSettings>
#include <QSignalSpy>
#include <QSpinBox>
#include <QTest>

namespace bitlathe::studio::testing {
namespace {

using Maker = Driven<MakeImatrixDialog>;

constexpr const char* llama_folder = BITLATHE_TOOLS "/llama";

/// Gives the demo model a token for each byte, so that llama.cpp can run it.
void add_tokenizer(const QString& path, int vocabulary) {
    const auto model = Model::open(path.toStdString());
    std::vector tokens{Value::string("<unk>"), Value::string("<s>"), Value::string("</s>")};
    for (int byte = 0; byte + 3 < vocabulary; ++byte) {
        tokens.push_back(Value::string(QString::asprintf("<0x%02X>", byte).toStdString()));
    }
    Metadata metadata = model->metadata();
    metadata.set("tokenizer.ggml.model", Value::string("llama"));
    metadata.set("tokenizer.ggml.tokens", Value::array(ValueType::string, tokens));
    const os::InputFile file{model->path()};
    gguf::write_file(model->path(), metadata, {model->tensors().begin(), model->tensors().end()},
                     [&](std::size_t index, std::span<std::byte> data) {
                         file.read(model->tensors()[index].extents.front().offset, data);
                     });
}

/// Fills in the form, with a script in llama-imatrix's place. `$6` is its output.
void use_stand_in(Maker& ui, const QByteArray& script) {
    write_file(ui.in_folder("llama-imatrix"), "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n" + script);
    QFile::setPermissions(ui.in_folder("llama-imatrix"),
                          QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    write_file(ui.in_folder("text.txt"), "words");
    ui.widget.show();
    ui.fill("llama.cpp folder", ui.folder.path());
    ui.fill("Calibration text", ui.in_folder("text.txt"));
    ui.fill("Save as", ui.in_folder("made.gguf"));
}

/// It stays at 2 of 8 chunks until a file named `go` appears.
constexpr const char* hesitant_script = R"sh(echo $$ >pid; echo partial >"$6"
echo '<b>computing over 8 chunks, n_ctx=512'; printf '[1]9.5,[2]7.25,'
until [ -e go ]; do sleep 0.02; done; cp demo.imatrix.gguf "$6")sh";

bool stand_in_is_alive(const QString& pid_file) {
    return QFileInfo::exists("/proc/" + contents(pid_file).trimmed());
}

bool has_hidden_leftovers(const Session& session) {
    return !QDir(session.folder.path())
                .entryList({".?*"}, QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot)
                .isEmpty();
}

} // namespace

class ImatrixTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() { QSettings().clear(); }

    void makes_what_llama_imatrix_makes_and_loads_it() {
        const QString program = QString(llama_folder) + "/bin/llama-imatrix";
        if (!QFileInfo::exists(program)) {
            QSKIP("skipped: llama-imatrix is not installed; ./dev test installs it");
        }
        Maker ui({.layers = 1, .width = 256, .feed_forward = 256, .vocabulary = 288});
        add_tokenizer(ui.model, 288);
        QVERIFY(QFile::remove(ui.imatrix) && ui.open());
        set_settings(ui.workspace, {.threads = 1});
        ui.widget.show();
        QVERIFY(!ui.can_click("Make"));

        const QString text = ui.in_folder("a, $(b) 'c'.txt");
        write_file(text, "Too short.");
        ui.fill("llama.cpp folder", llama_folder);
        ui.fill("Calibration text", text);
        ui.child<QSpinBox>("Tokens in a chunk").setValue(32);
        ui.child<QSpinBox>("Chunk limit").setValue(3);
        ui.click("Also cover the output tensor");
        ui.click("Make");
        QVERIFY(ui.await_status("failed"));
        QVERIFY2(ui.said().contains("at least 64 tokens"), qPrintable(ui.said()));

        write_file(text, QByteArray("Pack my box with five dozen liquor jugs. ").repeated(5));
        QTest::keyClick(&ui.child<QLineEdit>("Calibration text"), Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(!ui.widget.is_busy(), patience_ms);
        QCOMPARE(ui.said(), "");
        QCOMPARE(ui.status(), "Wrote demo.imatrix.gguf, and loaded it.");
        QCOMPARE(ui.child<QProgressBar>("Progress").value(), 1000);
        QVERIFY(ui.settle());
        QVERIFY(ui.workspace.inputs().imatrix->find("output.weight") != nullptr);

        const int status = status_of(program, {"-m", ui.model, "-f", text, "-o", ui.in_folder("direct.gguf"),
                                               "-c", "32", "--chunks", "3", "-t", "1", "--process-output"});
        QCOMPARE(status, 0);
        QVERIFY(contents(ui.in_folder("demo.imatrix.gguf")) == contents(ui.in_folder("direct.gguf")));
        QVERIFY(!has_hidden_leftovers(ui));
    }

    void collects_correlations_and_the_charts_then_show_the_output_error() {
        if (!QFileInfo::exists(QString(llama_folder) + "/include/llama.h")) {
            QSKIP("skipped: llama.cpp is not installed; ./dev test installs it");
        }
        Maker ui({.layers = 1, .width = 256, .feed_forward = 256, .vocabulary = 288});
        add_tokenizer(ui.model, 288);
        QVERIFY(QFile::remove(ui.imatrix) && ui.open());
        FitSession fit{ui.workspace};
        DamageShares shares{ui.workspace, ui.runner, fit};
        ChartPanel charts{ui.workspace, ui.runner, shares};
        show_at(charts, 1350, 210);
        ui.widget.show();
        write_file(ui.in_folder("text.txt"),
                   QByteArray("Pack my box with five dozen liquor jugs. ").repeated(50));
        ui.fill("Calibration text", ui.in_folder("text.txt"));
        ui.click("Collect correlations too, for error feedback at the best effort");
        ui.click("Make");
        QVERIFY(ui.await_status("and loaded it"));
        QVERIFY(ui.settle());
        QCOMPARE(CoverageModel{ui.workspace}.row(0).coverage.correlation_summary(), "whole rows");

        ui.workspace.set_option(option_for("--effort"), "best");
        QVERIFY(ui.run());
        const plot::Plot& errors = named<Chart>(charts, "Error per tensor").plot();
        QVERIFY(errors.title.startsWith("Output MSE"));
        const auto& ours = errors.series[RunSeries::ours].points;
        const auto& exact = errors.series[RunSeries::reference].points;
        QCOMPARE(ours.size(), 8);
        QCOMPARE(exact.size(), 8);
        QVERIFY(std::ranges::equal(ours, exact, std::less{}, &plot::Point::y, &plot::Point::y));
        const plot::Plot& ratios = named<Chart>(charts, "Agreement per tensor").plot();
        QVERIFY(ratios.title.startsWith("Output MSE ratio"));
        QVERIFY(ratios.series[RunSeries::beyond_limit].points.empty());
    }

    void shows_progress_and_cancels_without_touching_the_old_file() {
        Maker ui;
        QVERIFY(ui.open());
        use_stand_in(ui, hesitant_script);
        write_file(ui.in_folder("made.gguf"), "earlier");
        ui.click("Make");
        ui.click("Go back");
        QVERIFY(!ui.widget.is_busy());
        ui.click("Make");
        ui.click("Replace");
        QVERIFY(ui.await_status("2 of 8 chunks · perplexity 7.25"));
        QCOMPARE(ui.child<QProgressBar>("Progress").value(), 250);
        QVERIFY(ui.child<QPlainTextEdit>("Log").toPlainText().contains("<b>computing"));
        QVERIFY(stand_in_is_alive(ui.in_folder("pid")));

        ui.click("Cancel");
        QVERIFY(ui.await_status("Cancelled"));
        QVERIFY(!stand_in_is_alive(ui.in_folder("pid")));
        QCOMPARE(contents(ui.in_folder("made.gguf")), "earlier");
        QVERIFY(!has_hidden_leftovers(ui));
        QVERIFY(ui.can_click("Make"));
    }

    void runs_out_of_sight_and_is_not_loaded_into_another_model() {
        Maker ui;
        QVERIFY(ui.open());
        use_stand_in(ui, hesitant_script);
        ui.click("Make");
        QTest::keyClick(&ui.widget, Qt::Key_Escape);
        ui.click("Keep running");
        QVERIFY(!ui.widget.isVisible());
        QVERIFY(QFile::copy(ui.model, ui.in_folder("other.gguf")));
        ui.workspace.open_model(ui.in_folder("other.gguf"));
        QVERIFY(ui.settle());

        write_file(ui.in_folder("go"), "");
        QVERIFY(ui.await_status("another model is open"));
        QVERIFY(ui.widget.isVisible());
        QVERIFY(ui.settle() && ui.workspace.inputs().imatrix == nullptr);
        QVERIFY(contents(ui.in_folder("made.gguf")) == contents(ui.imatrix));
    }

    void quitting_ends_the_program() {
        QTemporaryDir outlasting;
        {
            Maker ui;
            QVERIFY(ui.open());
            use_stand_in(ui, hesitant_script);
            ui.click("Make");
            QVERIFY(ui.await_status("2 of 8"));
            QVERIFY(QFile::copy(ui.in_folder("pid"), outlasting.filePath("pid")));
        }
        QVERIFY(!stand_in_is_alive(outlasting.filePath("pid")));
    }

    void explains_what_went_wrong() {
        Maker ui;
        QVERIFY(ui.open());
        for (const auto& [script, message] :
             {std::pair{"echo '0.1 E unable to load model'; exit 1", "status 1: 0.1 E unable to load model"},
              std::pair{"true", "without writing"}, std::pair{"echo GGUF >\"$6\"", "cannot be used"}}) {
            use_stand_in(ui, script);
            ui.click("Make");
            QVERIFY(ui.await_status("failed"));
            QVERIFY2(ui.said().contains(message), qPrintable(ui.said()));
            QVERIFY(!QFileInfo::exists(ui.in_folder("made.gguf")) && !has_hidden_leftovers(ui));
        }
        for (const QString& input : {ui.model, ui.in_folder("text.txt")}) {
            ui.fill("Save as", input);
            ui.click("Make");
            QVERIFY(!ui.widget.is_busy() && ui.said().contains("the same file as the input"));
        }
        ui.fill("llama.cpp folder", ui.in_folder("nowhere"));
        QVERIFY(!ui.can_click("Make") && ui.said().contains("nor a folder that holds llama-imatrix"));
    }

    void coverage_lists_the_gaps_and_shares_the_selection() {
        Driven<CoverageView> ui;
        const std::string name = "blk.0.ffn_up_exps.weight";
        gguf::write_file(ui.model.toStdString(), Model::open(ui.model.toStdString())->metadata(),
                         {{"blk.0.attn_k.weight", {{256, 2, 1, 1}}},
                          {"blk.0.attn_norm.weight", {{256, 1, 1, 1}}},
                          {"blk.0.attn_q.weight", {{256, 2, 1, 1}}},
                          {name, {{256, 2, 4, 1}}}},
                         [](std::size_t, std::span<std::byte>) {});
        write_imatrix(
            ui.imatrix.toStdString(), Imatrix::Format::gguf,
            {.entries = {{name, 1024, {5, 0, 0, 9}}, {"blk.0.attn_k.weight", 256, {7}}, {"<b>x", 4, {7}}}},
            [](std::size_t index, std::span<float> sums) {
                std::ranges::fill(sums.subspan(index == 0 ? 3 : 0), 2.0F);
            });
        ui.widget.show();
        QVERIFY(ui.open());
        const QLabel& summary = ui.child<QLabel>("coverage_summary");
        QCOMPARE(summary.text(), "No importance matrix is loaded");
        const QSignalSpy requests(&ui.widget, &CoverageView::make_requested);
        ui.click("Make from a text…");
        QCOMPARE(requests.count(), 1);

        ui.workspace.open_imatrix(ui.imatrix);
        QVERIFY(ui.settle());
        const QString table = "Imatrix coverage";
        const QStringList all{"blk.0.attn_k.weight|complete|0 of 256||||", "blk.0.attn_q.weight|missing|||||",
                              "blk.0.ffn_up_exps.weight|partial|3 of 512|2 of 4|0 to 9|1-2|",
                              "<b>x|unused entry|||||"};
        QCOMPARE(ui.rows(table), all);
        QCOMPARE(summary.text(), "1 of 3 tensors fully covered; 1 missing entry, 2 experts never reached, "
                                 "3 zero columns, 1 unused entry; experts took 0 to 9 tokens");
        ui.click("Gaps only");
        QCOMPARE(ui.rows(table), all.mid(1));

        ui.click_row(table, name.c_str());
        QCOMPARE(ui.workspace.current_tensor(), ui.row_of(name));
        ui.workspace.select(ui.row_of("blk.0.attn_q.weight"));
        QCOMPARE(ui.child<QTableView>(table).currentIndex().data().toString(), "blk.0.attn_q.weight");

        ui.workspace.open_imatrix({});
        QVERIFY(ui.settle() && ui.rows(table).isEmpty());
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::ImatrixTest)
#include "imatrix_test.moc"
