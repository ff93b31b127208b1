#include "engine/backend/speed.hpp"

#include "engine/backend/samples.hpp"
#include "kernels/cpu/kernels.hpp"

#include <chrono>
#include <future>

namespace bitlathe {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t row_length = 4096;
constexpr Type source_type = Type::BF16;

} // namespace

SpeedTest::SpeedTest(Backend& backend, std::size_t threads)
    : rows_{backend.work_shape(threads).chunk_weights / row_length},
      importance_{sample_importance(ImportanceKind::mild, row_length, 1)} {
    const std::vector<float> weights = sample_rows(RowKind::heavy_tailed, rows_, row_length, 1);
    const std::size_t source_bytes = info(source_type).bytes(weights.size());
    for (std::size_t index = 0; index < backend.work_shape(threads).workers; ++index) {
        workers_.push_back(backend.make_worker(index, source_bytes + weights.size() * sizeof(float)));
        cpu::Kernels{}.encode(source_type, weights, row_length, {},
                              workers_.back()->staging().first(source_bytes));
    }
}

Chunk SpeedTest::chunk_for(Worker& worker, Type type) const {
    const std::size_t source_bytes = info(source_type).bytes(rows_ * row_length);
    return {.rows = rows_,
            .row_length = row_length,
            .source_type = source_type,
            .source = worker.staging().first(source_bytes),
            .importance = importance_,
            .target_type = type,
            .encoded = worker.staging().subspan(source_bytes, info(type).bytes(rows_ * row_length))};
}

Speed SpeedTest::measure(Type type, double seconds) {
    const auto chunk_weights = static_cast<double>(rows_ * row_length);
    // Every worker processes chunks until the time is up, and at least one.
    const auto race = [&](double limit) {
        const Clock::time_point start = Clock::now();
        const auto elapsed = [&] { return std::chrono::duration<double>{Clock::now() - start}.count(); };
        std::vector<std::future<double>> shares;
        shares.reserve(workers_.size());
        for (const std::unique_ptr<Worker>& worker : workers_) {
            shares.push_back(std::async(std::launch::async, [&] {
                double weights = 0;
                do {
                    worker->process(chunk_for(*worker, type));
                    weights += chunk_weights;
                } while (elapsed() < limit);
                return weights;
            }));
        }
        double weights = 0;
        for (std::future<double>& share : shares) {
            weights += share.get();
        }
        return weights / elapsed();
    };

    race(0); // loads kernels, builds tables and allocates buffers
    Speed speed{.end_to_end = race(seconds)};
    Worker& alone = *workers_.front();
    if (const std::optional<double> before = alone.encoder_seconds()) {
        constexpr int chunks = 8;
        for (int i = 0; i < chunks; ++i) {
            alone.process(chunk_for(alone, type));
        }
        speed.kernel = chunks * chunk_weights / (alone.encoder_seconds().value_or(0) - *before);
    }
    return speed;
}

} // namespace bitlathe
