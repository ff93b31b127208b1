// The longest that the charts, the grid and the fit view hold up the UI thread, with 5,000 tensors.
#include "app/studio/charts/chart.hpp"
#include "app/studio/models/fit/damage_shares.hpp"
#include "app/studio/views/chart_panel.hpp"
#include "app/studio/views/fit/fit_view.hpp"
#include "app/studio/views/grid/layer_grid.hpp"
#include "tests/studio/chart_fixtures.hpp"
#include "tests/studio/session.hpp"

#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QGridLayout>
#include <QSlider>
#include <QTest>
#include <QTimer>

#include <cstdio>

namespace bitlathe::studio::testing {
namespace {

constexpr double target_ms = 50;

/// Runs the event loop until `is_done`, with `act` every 50 ms, and prints the longest gap in a 1 ms timer.
bool measure(
    const char* what, const std::function<bool()>& is_done, const std::function<void()>& act = [] {}) {
    QEventLoop loop;
    QElapsedTimer clock;
    double longest = 0;
    QTimer pulse;
    pulse.setTimerType(Qt::PreciseTimer);
    QObject::connect(&pulse, &QTimer::timeout, [&] {
        longest = std::max(longest, static_cast<double>(clock.nsecsElapsed()) / 1e6);
        clock.start();
        if (is_done()) {
            loop.quit();
        }
    });
    QTimer actor;
    QObject::connect(&actor, &QTimer::timeout, act);
    pulse.start(1);
    actor.start(50);
    clock.start();
    loop.exec();
    std::printf("%-44s longest stall %5.1f ms (target: under %.0f)\n", what, longest, target_ms);
    return longest < target_ms;
}

bool measure_all() {
    constexpr int layers = 715;
    Session session;
    write_named_model(session.model, layer_names(layers), 32, layers);
    QWidget window;
    auto* layout = new QGridLayout(&window);
    auto* fit = new FitView(session.workspace);
    auto* shares = new DamageShares(session.workspace, session.runner, fit->session(), &window);
    layout->addWidget(new LayerGrid(session.workspace, session.runner, *shares), 0, 0);
    layout->addWidget(fit, 0, 1);
    layout->addWidget(new ChartPanel(session.workspace, session.runner, *shares), 1, 0, 1, 2);
    fit->hide();
    named<QComboBox>(window, "What the grid shows").setCurrentText("MSE");
    show_at(window, 1366, 700);
    if (!session.open()) {
        return false;
    }
    QTest::qWait(200);

    bool met = true;
    for (const Mix mix : {Mix::IQ4_XS, Mix::IQ3_S}) {
        session.workspace.set_mix(mix);
        session.runner.start();
        met &=
            measure(mix == Mix::IQ4_XS ? "a run of 5,005 tensors" : "another, with the first as its overlay",
                    [&] { return !session.runner.is_running(); });
        met &= session.runner.status().stage == RunStatus::Stage::done;
    }

    int steps = 0;
    auto& chart = named<Chart>(window, "Error per tensor");
    met &= measure(
        "zooming the charts in and out", [&] { return steps >= 20; },
        [&] { QTest::keyClick(&chart, ++steps <= 10 ? Qt::Key_Plus : Qt::Key_Minus); });

    write_named_model(session.model = session.folder.filePath("small.gguf"), layer_names(layers), 2, layers);
    met &= session.open();
    fit->show();
    QTest::qWait(50);
    met &= measure("estimating every type", [&] { return fit->session().is_settled(); });
    steps = 0;
    met &= measure(
        "moving the size slider", [&] { return steps >= 20 && fit->session().is_settled(); },
        [&] { named<QSlider>(window, "File size").setValue(40 * std::min(++steps, 20)); });
    return met && fit->session().is_fitted();
}

} // namespace
} // namespace bitlathe::studio::testing

int main(int argc, char** argv) try {
    const QApplication application(argc, argv);
    return bitlathe::studio::testing::measure_all() ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
