#include "app/studio/models/choices.hpp"
#include "app/studio/models/fit/damage_shares.hpp"
#include "app/studio/models/metadata_model.hpp"
#include "app/studio/models/table/tensor_table_model.hpp"
#include "app/studio/models/text.hpp"
#include "engine/fit/prior.hpp"
#include "engine/os/environment.hpp"
#include "engine/project/pins.hpp"
#include "engine/request/command.hpp"
#include "tests/studio/process.hpp"
#include "tests/studio/session.hpp"

#include <QAbstractItemModelTester>
#include <QRegularExpression>
#include <QSignalSpy>
#include <QTest>

#include <latch>
#include <numeric>

namespace bitlathe::studio::testing {

class ModelsTest : public QObject {
    Q_OBJECT

    using Table = TensorTableModel;

    struct Estimates {
        explicit Estimates(Session& session)
            : fit(session.workspace), shares(session.workspace, session.runner, fit) {}

        [[nodiscard]] bool wait() {
            const bool is_settled = QTest::qWaitFor([this] { return fit.is_settled(); }, patience_ms);
            QCoreApplication::processEvents();
            return is_settled;
        }

        FitSession fit;
        DamageShares shares;
    };

    struct TestedTable : Estimates, Table {
        explicit TestedTable(Session& session)
            : Estimates(session), Table(session.workspace, session.runner, shares) {
            set_shows_untouched(true);
        }

        [[nodiscard]] QString cell(int tensor, Column column) const {
            return index_of(tensor, column).data().toString();
        }

        [[nodiscard]] QStringList titles(const QModelIndex& parent = {}) const {
            QStringList texts;
            for (int row = 0; row < rowCount(parent); ++row) {
                texts.append(index(row, name, parent).data().toString());
            }
            return texts;
        }

        QAbstractItemModelTester tester{this};
    };

    /// By the definition in docs/methods.md, without a Fitter.
    static std::vector<double> expected_shares(const Plan& plan) {
        const ModelEstimate estimate = estimate_model(plan, {.cache_directory = os::cache_directory()});
        std::vector<double> shares(plan.tensors.size());
        for (const std::size_t tensor : eligible_tensors(plan)) {
            const TensorEstimate& own = estimate.tensors[tensor];
            shares[tensor] = Prior(plan).sensitivity(plan.tensors[tensor].name, own) *
                             felt_error(own, *own.find(plan.tensors[tensor].type));
        }
        const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
        std::ranges::for_each(shares, [total](double& share) { share /= total; });
        return shares;
    }

    static bool has_shares_of(const TestedTable& table, const Plan& plan) {
        const std::vector<double> expected = expected_shares(plan);
        return std::ranges::all_of(eligible_tensors(plan), [&](std::size_t tensor) {
            return qFuzzyCompare(table.index_of(tensor, Table::damage).data(Table::sort_role).toDouble(),
                                 expected[tensor]);
        });
    }

    static bool fit_to(Estimates& estimates, std::uint64_t budget) {
        estimates.fit.set_active(true);
        const bool is_ready = estimates.wait();
        estimates.fit.fit_to(budget);
        estimates.fit.set_active(false);
        return is_ready && estimates.wait() && estimates.fit.is_fitted();
    }

private Q_SLOTS:
    void a_superseded_job_is_stopped_and_its_answer_dropped() {
        std::latch stopped(1);
        QStringList answers;
        BackgroundJob job;
        const auto note = [&](const char* answer) { answers.append(answer); };
        const auto old_work = [&](const std::stop_token& stop, const Send<const char*>& send) {
            while (!stop.stop_requested()) {
                std::this_thread::yield();
            }
            send("old progress");
            stopped.count_down();
            return "old";
        };
        const auto new_work = [&](const std::stop_token&, const Send<const char*>& send) {
            stopped.wait();
            send("new progress");
            return "new";
        };
        job.start<const char*>(old_work, note);
        job.start<const char*>(new_work, note);

        QVERIFY(QSignalSpy(&job, &BackgroundJob::finished).wait(patience_ms));
        QCOMPARE(answers, QStringList({"new progress", "new"}));
        QVERIFY(!job.is_busy());
    }

    void a_cancelled_job_has_not_failed() {
        BackgroundJob job;
        const QSignalSpy cancelled(&job, &BackgroundJob::cancelled);
        const QSignalSpy failed(&job, &BackgroundJob::failed);
        job.start([](const std::stop_token&) -> int { throw Cancelled{}; },
                  [](int) { QFAIL("there is no result"); });
        QVERIFY(QSignalSpy(&job, &BackgroundJob::finished).wait(patience_ms));
        QCOMPARE(cancelled.size(), 1);
        QCOMPARE(failed.size(), 0);
    }

    void jobs_can_take_turns() {
        std::latch release(1);
        std::vector<int> started; // Unguarded: ThreadSanitizer would see two that overlap.
        BackgroundJob job(BackgroundJob::Order::one_at_a_time);
        for (const int number : {1, 2, 3}) {
            const auto work = [&, number](const std::stop_token&) {
                started.push_back(number);
                release.wait();
                return number;
            };
            job.start(work, [](int) {});
        }
        release.count_down();
        QVERIFY(QSignalSpy(&job, &BackgroundJob::finished).wait(patience_ms));
        QCOMPARE(started, std::vector({1, 3}));
    }

    void figures_read_well() {
        QCOMPARE(percent_text(1), "100%");
        QCOMPARE(percent_text(0.9999999), "99.99%");
        QCOMPARE(percent_text(0.57), "57.00%");
        QCOMPARE(estimate_text(0.126), "13%");
        QCOMPARE(estimate_text(0.00417), "0.42%");
        QCOMPARE(estimate_text(1e-9), "<0.001%");
        QCOMPARE(unit_remark("74 mb"), "74 MB is taken as 74 MiB, or 77,594,624 bytes.");
        QCOMPARE(unit_remark("74 MiB") + unit_remark("74M") + unit_remark("1.2.3GB"), "");
        QCOMPARE(error_text(0), "lossless");
        QCOMPARE(error_text(1.234e-5), "1.23e-05");
        QCOMPARE(short_count_text(999.6e6), "1G");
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
        session.workspace.pin(session.row_of("blk.1.ffn_up.weight"), Type::Q8_0);
        session.workspace.select(rows - 1);
        QVERIFY(session.run());

        const Session smaller({.layers = 1, .width = 256, .feed_forward = 256, .vocabulary = 256});
        session.workspace.open_model(smaller.model);
        QVERIFY(session.settle());

        QVERIFY(table.rowCount() < rows);
        QVERIFY(session.workspace.recipe().pins.empty());
        QVERIFY(!session.workspace.inputs().imatrix);
        QVERIFY(!session.workspace.history().canUndo());
        QVERIFY(!session.runner.overlay());
        QCOMPARE(session.workspace.current_tensor(),
                 std::optional<std::size_t>(session.row_of("output.weight")));
        QCOMPARE(table.cell(session.row_of("blk.0.ffn_up.weight"), Table::mse), "");
        QCOMPARE(session.output(), smaller.folder.filePath("demo-Q4_K_M.gguf"));
    }

    void every_type_can_be_pinned_and_the_size_is_exact() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open_with_imatrix());
        const int row = session.row_of("blk.0.ffn_up.weight");
        const Choices choices = type_choices_for(session.workspace.plan(), std::vector<std::size_t>(1, row));
        QCOMPARE(choices.size(), 1 + std::ranges::count(all_types, true, &TypeInfo::has_kernels));

        for (const Choice& choice : choices.sliced(1)) {
            QVERIFY2(choice.enabled, qPrintable(choice.name + ": " + choice.detail));
            session.workspace.pin(row, type_from_name(choice.name.toStdString()));
            QCOMPARE(table.cell(row, Table::type), choice.name);
            QVERIFY2(session.run(), qPrintable(choice.name));
            QCOMPARE(contents(session.output()).size(),
                     static_cast<qsizetype>(session.workspace.plan().bytes()));
        }
        session.workspace.pin(row, std::nullopt);
        QCOMPARE(table.cell(row, Table::type), "Q4_K");
    }

    void a_choice_by_role_stays_one_pin() {
        Session session({.layers = 4, .width = 256, .feed_forward = 512, .vocabulary = 256});
        QVERIFY(session.open());
        Workspace& workspace = session.workspace;
        std::vector<std::size_t> role;
        for (const char* layer : {"0", "1", "2", "3"}) {
            role.push_back(session.row_of("blk." + std::string{layer} + ".ffn_down.weight"));
        }
        using Pins = decltype(Recipe::pins);
        workspace.pin_all(role, Type::Q8_0);
        QCOMPARE(workspace.recipe().pins, (Pins{{"blk.*.ffn_down.weight", Type::Q8_0}}));
        workspace.pin(role[1], Type::Q2_K);
        const Pins with_exception{{"blk.*.ffn_down.weight", Type::Q8_0},
                                  {"blk.1.ffn_down.weight", Type::Q2_K}};
        QCOMPARE(workspace.recipe().pins, with_exception);
        QCOMPARE(workspace.pinned_type(role[3]), Type::Q8_0);

        QVERIFY(session.run());
        const QString by_name = session.folder.filePath("by-name.gguf");
        QCOMPARE(status_of(BITLATHE_PROGRAM,
                           {"quantize", "--pin", "blk.0.ffn_down.weight=q8_0", "--pin",
                            "blk.1.ffn_down.weight=q2_k", "--pin", "blk.2.ffn_down.weight=q8_0", "--pin",
                            "blk.3.ffn_down.weight=q8_0", session.model, by_name, "Q4_K_M"}),
                 0);
        QVERIFY(contents(session.output()) == contents(by_name));
        QVERIFY(
            QString::fromStdString(command_line(workspace.request()))
                .contains("quantize --pin 'blk.*.ffn_down.weight=q8_0' --pin blk.1.ffn_down.weight=q2_k /"));

        workspace.set_option(option_for("--prune-layers"), "0");
        QCOMPARE(workspace.recipe().pins,
                 (Pins{{"blk.*.ffn_down.weight", Type::Q8_0}, {"blk.0.ffn_down.weight", Type::Q2_K}}));
        workspace.pin(session.row_of("blk.2.ffn_down.weight"), std::nullopt);
        QCOMPARE(workspace.recipe().pins,
                 (Pins{{"blk.0.ffn_down.weight", Type::Q2_K}, {"blk.1.ffn_down.weight", Type::Q8_0}}));
    }

    void a_type_that_cannot_be_used_says_why_and_is_refused() {
        Session session;
        QVERIFY(session.open());
        const int row = session.row_of("blk.0.ffn_up.weight");

        const Choices choices = type_choices_for(session.workspace.plan(), std::vector<std::size_t>(1, row));
        const auto needy = std::ranges::find(choices, QString("IQ2_XXS"), &Choice::name);
        QVERIFY(needy != choices.end() && !needy->enabled);
        QVERIFY2(needy->detail.contains("importance") || needy->detail.contains("imatrix"),
                 qPrintable(needy->detail));
        session.workspace.pin(row, Type::IQ2_XXS);
        session.workspace.pin(session.row_of("blk.0.attn_norm.weight"), Type::Q8_0);
        QVERIFY(!session.workspace.history().canUndo());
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
        session.workspace.edit("Allow", {.mix = Mix::Q4_0, .allow_requantize = true});
        QVERIFY(session.run());
    }

    void an_edit_withdraws_only_the_figures_that_it_makes_untrue() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open());
        QVERIFY(session.run());
        const int edited = session.row_of("blk.0.ffn_up.weight");
        const int other = session.row_of("blk.1.ffn_up.weight");
        QCOMPARE(table.index_of(edited, Table::mse).data(Table::sort_role).toDouble(),
                 *session.runner.report()->tensors[edited].mse);
        QCOMPARE(table.cell(session.row_of("blk.0.attn_norm.weight"), Table::mse), "lossless");

        session.workspace.pin(edited, Type::Q8_0);
        QCOMPARE(table.cell(edited, Table::mse), "");
        QCOMPARE(table.cell(other, Table::agreement), "100%");
        QVERIFY(!session.runner.report());

        session.workspace.open_imatrix(session.imatrix);
        QVERIFY(session.settle());
        QCOMPARE(table.cell(other, Table::mse), "");
    }

    void the_last_run_stays_as_an_overlay_and_is_reused() {
        Session session;
        QVERIFY(session.open_with_imatrix());
        QVERIFY(session.run());
        QVERIFY(!session.runner.overlay());
        const int edited = session.row_of("blk.0.ffn_up.weight");
        const TensorReport first = *session.runner.measured(edited);

        session.workspace.pin(edited, Type::Q8_0);
        QVERIFY(*session.runner.previous(edited) == first);
        QVERIFY(!session.runner.file_holding(edited));
        QVERIFY(session.run());
        QVERIFY(*session.runner.previous(edited) == first);
        QVERIFY(session.runner.measured(edited)->mse < first.mse);
        QVERIFY2(session.runner.status().note.contains("reus", Qt::CaseInsensitive),
                 qPrintable(session.runner.status().note));
        const QByteArray with_reuse = contents(session.output());

        QVERIFY(session.run());
        QCOMPARE(session.runner.status().note, "");
        QVERIFY(contents(session.output()) == with_reuse);
    }

    void every_change_can_be_undone_and_a_gesture_is_one_step() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open());
        Workspace& workspace = session.workspace;
        const Request start = workspace.request();
        const int rows = table.rowCount();

        workspace.open_imatrix(session.imatrix);
        QVERIFY(session.settle());
        workspace.set_output(session.folder.filePath("other.gguf"));
        set_settings(workspace, {.threads = 1});
        workspace.set_option(option_for("--prune-layers"), "0");
        QVERIFY(table.rowCount() < rows);
        for (const Mix mix : {Mix::Q2_K, Mix::Q3_K_M, Mix::Q6_K}) {
            workspace.edit("Slide", Draft{workspace.surroundings(), {.mix = mix}}, 1);
        }
        const Request end = workspace.request();

        QCOMPARE(workspace.history().count(), 5);
        workspace.history().setIndex(0);
        QVERIFY(workspace.request() == start);
        QCOMPARE(table.rowCount(), rows);
        workspace.history().setIndex(5);
        QVERIFY(workspace.request() == end);
    }

    void a_draft_is_planned_again_if_the_project_has_changed_since() {
        Session session;
        QVERIFY(session.open());
        Workspace& workspace = session.workspace;
        const Request start = workspace.request();
        const std::uint64_t start_bytes = workspace.plan().bytes();

        workspace.edit("Draft", Draft(workspace.surroundings(), {.mix = Mix::Q8_0}));
        QCOMPARE(workspace.recipe().mix, Mix::Q8_0);
        QCOMPARE(workspace.plan().bytes(), workspace.request().plan().bytes());
        QVERIFY(workspace.plan().bytes() > start_bytes);
        workspace.history().undo();
        QVERIFY(workspace.request() == start);
        QCOMPARE(workspace.plan().bytes(), start_bytes);
        workspace.history().redo();
        QCOMPARE(workspace.plan().spec.recipe.mix, Mix::Q8_0);

        Draft stale(workspace.surroundings(), {.mix = Mix::Q6_K});
        const QString output = session.folder.filePath("other.gguf");
        workspace.set_output(output);
        workspace.edit("Draft", std::move(stale));
        QCOMPARE(workspace.plan().spec.recipe.mix, Mix::Q6_K);
        QCOMPARE(workspace.plan().destination.path, output.toStdString());
    }

    void choosing_a_mix_drops_fitted_pins_and_keeps_the_others() {
        Session session;
        QVERIFY(session.open());
        session.workspace.edit("Fit",
                               {.pins = {{"output.weight", Type::Q2_K}, {"token_embd.weight", Type::Q3_K}},
                                .pin_reasons = {{"output.weight", "cheap"}}});
        QVERIFY(session.output().endsWith("demo-custom.gguf"));
        session.workspace.set_mix(Mix::Q6_K);
        QVERIFY((session.workspace.recipe() ==
                 Recipe{.mix = Mix::Q6_K, .pins = {{"token_embd.weight", Type::Q3_K}}}));
    }

    void groups_add_up_and_show_their_worst() {
        Session session;
        TestedTable table(session);
        table.set_shows_untouched(false);
        table.set_grouping(Table::Grouping::layer);
        QVERIFY(session.open());
        QCOMPARE(table.titles(), QStringList({"Outside the layers", "Layer 0", "Layer 1"}));

        table.set_grouping(Table::Grouping::role);
        table.set_filter("FFN_ up");
        QCOMPARE(table.titles(), QStringList{"ffn_up"});
        const int worst = session.row_of("blk.1.ffn_up.weight");
        session.workspace.pin(worst, Type::Q2_K);
        // 512 blocks of 144 bytes, and 512 of 84.
        QCOMPARE(table.index(0, Table::size).data(Table::sort_role).toDouble(), 512.0 * (144 + 84));
        QCOMPARE(table.index(0, Table::bits).data(), "3.56");
        QCOMPARE(table.index(0, Table::type).data(), "mixed");

        table.set_filter({});
        table.sort(Table::relative_error, Qt::DescendingOrder);
        const QPersistentModelIndex followed = table.index_of(worst);
        QVERIFY(session.run());
        QCOMPARE(table.titles().front(), "ffn_up");
        QCOMPARE(table.titles(table.index(0, 0)),
                 QStringList({"blk.1.ffn_up.weight", "blk.0.ffn_up.weight"}));
        QCOMPARE(table.index(0, Table::relative_error).data(), table.cell(worst, Table::relative_error));
        QCOMPARE(followed.data(), "blk.1.ffn_up.weight");
    }

    void messages_name_fields_and_leave_other_dashes_alone() {
        QCOMPARE(naming_fields("--shard needs --split-max-size or --keep-split"),
                 "“Write only shard” needs “Largest shard” or “A shard for each of the model's”");
        QCOMPARE(naming_fields("no imatrix was given (--imatrix); use --tensor-type or --pin"),
                 "no imatrix was given (“Imatrix”); use “Rules” or a pin");
        QCOMPARE(naming_fields("--prune-layers: no layer would be left"),
                 "“Prune layers”: no layer would be left");
        for (const char* text : {"models--org--pure/a --pure.gguf: not found", "use --unheard-of",
                                 "llama-quantize ignores a recipe under --pure, so leave that flag out"}) {
            QCOMPARE(naming_fields(text), text);
        }
    }

    void the_filter_takes_words_and_regular_expressions() {
        Session session({.layers = 11, .width = 32, .feed_forward = 32, .vocabulary = 256});
        TestedTable table(session);
        QVERIFY(session.open());
        const auto found = [&table](const QString& text) {
            table.set_filter(text);
            return table.titles().join(' ').remove("blk.").remove(".weight");
        };
        QCOMPARE(found(R"(^BLK\.(2|10)\. attn_[qk])"), "2.attn_k 2.attn_q 10.attn_k 10.attn_q");
        QCOMPARE(found("blk.1. ffn_up"), "1.ffn_up");
        QCOMPARE(found(R"(^\D+$ ^f32$)"), "output_norm");
        QCOMPARE(found("attn_("), "");
        QCOMPARE(found(R"((.*)*(.*)*(.*)*\d{9})"), "");
    }

    void damage_is_estimated_after_a_run_and_follows_the_types() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open_with_imatrix());
        QVERIFY(!table.fit.is_estimating() && !table.shares.is_known());

        table.shares.request();
        QVERIFY(table.fit.is_estimating());
        session.runner.start();
        QVERIFY(!table.fit.is_estimating());
        QCOMPARE(table.shares.status(), "Estimated once the run has finished.");
        QVERIFY(session.settle() && table.wait());
        QVERIFY(has_shares_of(table, session.workspace.plan()));
        QCOMPARE(table.cell(session.row_of("output_norm.weight"), Table::damage), "");

        const int coarse = session.row_of("blk.1.ffn_down.weight");
        session.workspace.pin(coarse, Type::IQ1_S);
        QVERIFY(has_shares_of(table, session.workspace.plan()));
        table.set_grouping(Table::Grouping::role);
        table.sort(Table::damage, Qt::DescendingOrder);
        QCOMPARE(table.titles().front(), "ffn_down");
        const std::vector<double> expected = expected_shares(session.workspace.plan());
        QCOMPARE(table.index(0, Table::damage).data(Table::sort_role).toDouble(),
                 expected[coarse] + expected[session.row_of("blk.0.ffn_down.weight")]);

        const Session other;
        session.workspace.open_model(other.model);
        QVERIFY(session.settle());
        QVERIFY(!table.fit.is_estimating() && !table.shares.is_known());
    }

    void an_inspected_file_gives_the_sizes_and_the_damage_and_is_not_its_own_reference() {
        Session session;
        TestedTable table(session);
        QVERIFY(session.open_with_imatrix());
        session.workspace.set_mix(Mix::Q8_0);
        session.workspace.pin(session.row_of("blk.0.attn_v.weight"), Type::Q2_K);
        const Plan theirs = session.workspace.plan();
        const QString link = session.folder.filePath("link.gguf");
        QVERIFY(session.run() && QFile::link(session.output(), link));
        session.workspace.clear_pins();
        session.workspace.set_mix(Mix::Q4_K_M);
        session.workspace.open_reference(link);
        QVERIFY(session.settle());

        const QSignalSpy notices(&session.runner, &Runner::noticed);
        session.runner.open_file(QString::fromStdString(theirs.destination.path));
        QVERIFY(session.settle() && table.wait());
        QCOMPARE(session.runner.report()->reference, "builtin");
        QVERIFY(notices.value(0).value(0).toString().contains("is also the reference"));
        const int up = session.row_of("blk.0.ffn_up.weight");
        QCOMPARE(table.cell(up, Table::size), "136.0 KiB"); // 4,096 blocks of 34 bytes
        QCOMPARE(table.cell(up, Table::bits), "8.50");
        QVERIFY(has_shares_of(table, theirs));
        table.set_filter("q2_k");
        QCOMPARE(table.titles(), QStringList{"blk.0.attn_v.weight"});

        table.set_filter({});
        session.runner.close_file();
        QCOMPARE(table.cell(up, Table::size), "72.0 KiB"); // 512 blocks of 144
        QVERIFY(has_shares_of(table, session.workspace.plan()));
    }

    void a_fit_is_made_again_for_another_imatrix_or_effort_but_not_after_an_undo() {
        Session session({.layers = 1, .width = 256, .feed_forward = 256, .vocabulary = 256});
        Workspace& workspace = session.workspace;
        Estimates estimates(session);
        QVERIFY(session.open_with_imatrix());
        constexpr std::uint64_t budget = 250'000;
        QVERIFY(fit_to(estimates, budget));
        const auto is_fresh = [&] {
            const ModelEstimate estimate =
                estimate_model(workspace.plan(), {.cache_directory = os::cache_directory()});
            const Spec basis = workspace.spec().with(with_own_pins_only(workspace.recipe()));
            return workspace.recipe() == Fitter(workspace.inputs(), basis, estimate).solve(budget).recipe;
        };
        const Request first = workspace.request();

        workspace.open_imatrix({});
        QVERIFY(QSignalSpy(&workspace, &Workspace::plan_changed).wait(patience_ms));
        workspace.pin(session.row_of("blk.0.attn_q.weight"), Type::Q4_K); // while it is being estimated
        QVERIFY(estimates.wait() && is_fresh());
        const Recipe unweighted = workspace.recipe();
        QVERIFY(unweighted != first.spec.recipe);

        const int steps = workspace.history().count();
        workspace.history().setIndex(steps - 3);
        QVERIFY(estimates.fit.is_settled() && workspace.request() == first);
        while (workspace.history().canRedo()) {
            workspace.history().redo();
            QVERIFY(estimates.fit.is_settled());
        }
        QVERIFY(workspace.history().count() == steps && workspace.recipe() == unweighted);

        workspace.history().setIndex(steps - 3);
        estimates.fit.restore({.budget = budget});
        workspace.set_option(option_for("--effort"), "best");
        QVERIFY(estimates.wait() && is_fresh());
        QVERIFY(workspace.recipe() != first.spec.recipe);
        QCOMPARE(estimates.fit.choices(), FitChoices{.budget = budget});
    }

    void types_from_another_file_are_no_fit_to_make_again() {
        Session session;
        const Estimates estimates(session);
        QVERIFY(session.open());
        QVERIFY(session.run());
        const auto file = Model::open(session.output().toStdString());
        session.workspace.set_mix(Mix::Q8_0);
        session.workspace.edit("Use its types", pin_like(session.workspace.plan(), *file).recipe);
        session.workspace.set_option(option_for("--effort"), "best");
        QVERIFY(!session.workspace.recipe().pin_reasons.empty() && !estimates.fit.is_solving());
    }

    void metadata_shows_what_the_output_changes() {
        Session session;
        MetadataModel metadata(session.workspace);
        const QAbstractItemModelTester tester(&metadata);
        QVERIFY(session.open());
        Request request = session.workspace.request();
        request.spec.layout = {.prune_layers = {1}, .overrides = {{"my.template", "a\nb\x1b"}}};
        session.workspace.change("Override", request);
        const auto cell = [&](const char* key, int column) {
            return metadata.match(metadata.index(0, 0), Qt::DisplayRole, key)
                .value(0)
                .siblingAtColumn(column);
        };
        QCOMPARE(cell("llama.block_count", MetadataModel::value).data(), "2");
        QCOMPARE(cell("llama.block_count", MetadataModel::change).data(), "becomes 1");
        QCOMPARE(cell("general.architecture", MetadataModel::change).data(), "");
        QCOMPARE(cell("my.template", MetadataModel::change).data(), "added");
        QCOMPARE(metadata.full_text(cell("my.template", 0).row()), "a\nb\\x1b");
    }

    void an_unavailable_device_is_disabled_with_the_reason() {
        const std::vector<DeviceStatus> devices{{"cuda", false, "no driver"}, {"cpu:scalar", true, "any"}};
        const Choices choices = device_choices(devices);
        QCOMPARE(choices.size(), 3);
        QVERIFY(choices[0].enabled && !choices[1].enabled && choices[2].enabled);
        QCOMPARE(choices[1].detail, "no driver");
    }
};

} // namespace bitlathe::studio::testing

QTEST_GUILESS_MAIN(bitlathe::studio::testing::ModelsTest)
#include "models_test.moc"
