#include "app/studio/charts/marks.hpp"
#include "app/studio/charts/tensor_chart.hpp"

#include <QSignalSpy>
#include <QTest>

namespace bitlathe::studio::testing {

class ChartTest : public QObject {
    Q_OBJECT

    struct ShownChart : TensorChart {
        ShownChart(Scale scale, Mark mark, int columns) : TensorChart({scale, {{"series", mark}}}) {
            resize(600, 240);
            set_columns({.count = columns});
            show();
        }

        /// The topmost pixel of the mark's colour in this column, or -1.
        int top_of(Mark mark, int column) {
            QCoreApplication::processEvents();
            const QImage image = grab().toImage();
            const QRgb color = color_of(mark, theme_for(palette())).rgb();
            for (int y = 0; y < image.height(); ++y) {
                if (image.pixel(position_of(column).x(), y) == color) {
                    return y;
                }
            }
            return -1;
        }
    };

private Q_SLOTS:
    void crowded_columns_keep_their_worst_point() {
        const Series series{{0, 5}, {1, 9}, {2, 1}, {3, 4}, {7, 2}};
        QCOMPARE(keep_worst(series, 1, Scale::logarithmic), series);
        QCOMPARE(keep_worst(series, 3, Scale::logarithmic), Series({{1, 9}, {3, 4}, {7, 2}}));
        QCOMPARE(keep_worst(series, 3, Scale::percent), Series({{2, 1}, {3, 4}, {7, 2}}));
    }

    void the_logarithmic_axis_spans_whole_decades() {
        std::vector<Series> series{{{0, 3e-6}}, {{1, 4e-4}}};
        QCOMPARE(logarithmic_range(series).low, 1e-6);
        QCOMPARE(logarithmic_range(series).high, 1e-3);
        series.push_back({{2, 0}});
        QCOMPARE(logarithmic_range(series).low, 1e-7);
    }

    void a_zero_lies_on_the_floor_and_blanks_nothing() {
        ShownChart chart(Scale::logarithmic, Mark::dot, 3);
        QVERIFY(QTest::qWaitForWindowExposed(&chart));
        chart.set_series({{{0, 20}, {1, 3e-9}, {2, 0}}});

        QVERIFY(chart.top_of(Mark::dot, 0) >= 0);
        QVERIFY(chart.top_of(Mark::dot, 1) > chart.top_of(Mark::dot, 0));
        QVERIFY(chart.top_of(Mark::dot, 2) > chart.top_of(Mark::dot, 1));
    }

    void bars_follow_their_values() {
        ShownChart chart(Scale::percent, Mark::bar, 3);
        QVERIFY(QTest::qWaitForWindowExposed(&chart));
        chart.set_series({{{0, 100}, {1, 0}, {2, 40}}});

        QVERIFY(chart.top_of(Mark::bar, 0) >= 0);
        QCOMPARE(chart.top_of(Mark::bar, 1), -1);
        QVERIFY(chart.top_of(Mark::bar, 2) > chart.top_of(Mark::bar, 0));
        chart.set_series({{}});
        QCOMPARE(chart.top_of(Mark::bar, 0), -1);
    }

    void thousands_of_tensors_are_binned_and_an_outlier_still_shows() {
        constexpr int columns = 5000;
        constexpr int outlier = 3210;
        ShownChart chart(Scale::logarithmic, Mark::dot, columns);
        QVERIFY(QTest::qWaitForWindowExposed(&chart));
        Series series;
        for (int column = 0; column < columns; ++column) {
            series.push_back({column, column == outlier ? 3e-2 : 3e-6});
        }
        chart.set_series({series});

        QVERIFY(chart.drawn_points(0) < chart.width() / 2);
        const int top = chart.top_of(Mark::dot, outlier);
        QVERIFY(top >= 0 && top < chart.height() / 4);
    }

    void a_click_names_its_column_or_none() {
        ShownChart chart(Scale::percent, Mark::bar, 10);
        QVERIFY(QTest::qWaitForWindowExposed(&chart));
        QCoreApplication::processEvents();
        const QSignalSpy clicks(&chart, &TensorChart::column_clicked);

        QTest::mouseClick(chart.windowHandle(), Qt::LeftButton, {}, QPoint(1, 1));
        QTest::mouseClick(chart.windowHandle(), Qt::LeftButton, {}, chart.position_of(7));
        QCOMPARE(clicks.size(), 1);
        QCOMPARE(clicks[0][0], 7);
    }
};

} // namespace bitlathe::studio::testing

QTEST_MAIN(bitlathe::studio::testing::ChartTest)
#include "chart_test.moc"
