#pragma once

#include "app/studio/models/background_job.hpp"
#include "app/studio/models/runner.hpp"

#include <QObject>

#include <deque>
#include <memory>
#include <vector>

namespace bitlathe::studio {

/// Adds `output_error`, which a run does not measure, to finished results, as `bitlathe probe` would.
class OutputProbe : public QObject {
    Q_OBJECT

public:
    OutputProbe();

    /// Starts on these results in the background, unless that has been done or they have no finished file.
    /// Null stops it.
    void measure(const Results* results, const RunSettings& settings);

    /// The results' figures for a tensor with the output error among them; null until that is measured.
    [[nodiscard]] const TensorReport* figures(const Results& results, std::size_t tensor) const;
    /// That it is at work, or why it failed; otherwise empty.
    [[nodiscard]] QString message() const;

Q_SIGNALS:
    void finished();

private:
    struct Probed {
        std::shared_ptr<const Model> file;
        std::vector<TensorReport> tensors;
    };

    [[nodiscard]] const Probed* find(const Results& results) const;

    /// The last few, for the overlay.
    std::deque<Probed> probed_;
    std::shared_ptr<const Model> attempted_;
    QString failure_;
    BackgroundJob job_{BackgroundJob::Order::one_at_a_time};
};

} // namespace bitlathe::studio
