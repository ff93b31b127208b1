#include "engine/backend/samples.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <span>

namespace bitlathe {
namespace {

/// The standard fixes an engine's output, but not that of its distributions.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_{seed} {}

    int below(int limit) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(limit)); }

    float uniform() { return static_cast<float>((engine_() >> 40) + 1) * 0x1p-24F; }

    /// The sum of four uniform numbers, with mean 0 and variance 1.
    float bell() {
        std::uint64_t bits = engine_();
        int total = 0;
        for (int i = 0; i < 4; ++i, bits >>= 16) {
            total += static_cast<int>(bits & 0xffff);
        }
        return static_cast<float>(total - 2 * 0xffff) * (1.7320508F / 0x10000);
    }

    /// Evenly spread in exponent.
    float magnitude(int lowest_exponent, int highest_exponent) {
        const float mantissa = 1 + uniform();
        return std::ldexp(mantissa, lowest_exponent + below(highest_exponent - lowest_exponent));
    }

private:
    std::mt19937_64 engine_;
};

float heavy_tailed(Random& random) {
    const float bell = random.bell();
    const float value = 0.015F * bell / std::sqrt(std::sqrt(random.uniform()));
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xffff0000U);
}

void scale_runs(std::span<float> row, std::size_t length, auto next_factor) {
    float factor = 1;
    for (std::size_t i = 0; i < row.size(); ++i) {
        factor = i % length == 0 ? next_factor() : factor;
        row[i] *= factor;
    }
}

void fill_row(RowKind kind, std::span<float> row, Random& random) {
    const auto each = [&](auto change) { std::ranges::transform(row, row.begin(), change); };
    each([&](float) { return kind == RowKind::heavy_tailed ? heavy_tailed(random) : 0.02F * random.bell(); });
    switch (kind) {
    case RowKind::normal:
    case RowKind::heavy_tailed:
        break;
    case RowKind::one_outlier:
        for (std::size_t first = 0; first < row.size(); first += 256) {
            const float factor = random.magnitude(4, 16);
            row[(first + static_cast<std::size_t>(random.below(256))) % row.size()] *= factor;
        }
        break;
    case RowKind::constant:
        std::ranges::fill(row, random.bell());
        break;
    case RowKind::zero:
        std::ranges::fill(row, 0.0F);
        break;
    case RowKind::positive:
    case RowKind::negative: {
        const float floor = random.below(2) == 0 ? 0 : random.magnitude(-8, 4);
        each([&](float x) { return (kind == RowKind::positive ? 1.0F : -1.0F) * (floor + std::abs(x)); });
        break;
    }
    case RowKind::sparse:
        for (const std::size_t length : {1, 16, 32}) {
            scale_runs(row, length, [&] { return random.below(4) == 0 ? 0.0F : 1.0F; });
        }
        break;
    case RowKind::few_values: {
        const int reach = 1 << random.below(8);
        each([&](float) { return static_cast<float>(random.below(2 * reach + 1) - reach) / 64; });
        break;
    }
    case RowKind::mixed_scales:
        scale_runs(row, 32, [&] { return random.magnitude(-30, 4); });
        break;
    case RowKind::tiny:
        scale_runs(row, 256, [&] { return random.magnitude(-140, -10); });
        break;
    case RowKind::large:
        scale_runs(row, 256, [&] { return random.magnitude(10, 19); });
        break;
    }
}

std::vector<float> sample(std::span<const RowKind> kinds, std::size_t rows, std::size_t row_length,
                          std::uint64_t seed) {
    Random random{seed};
    std::vector<float> weights(rows * row_length);
    for (std::size_t row = 0; row < rows; ++row) {
        fill_row(kinds[row % kinds.size()], std::span{weights}.subspan(row * row_length, row_length), random);
    }
    return weights;
}

} // namespace

std::vector<float> sample_rows(RowKind kind, std::size_t rows, std::size_t row_length, std::uint64_t seed) {
    return sample({&kind, 1}, rows, row_length, seed);
}

std::vector<float> sample_mixed_rows(std::size_t rows, std::size_t row_length, std::uint64_t seed) {
    return sample(all_row_kinds, rows, row_length, seed);
}

std::vector<float> sample_importance(ImportanceKind kind, std::size_t row_length, std::uint64_t seed) {
    Random random{~seed};
    std::vector<float> importance(kind == ImportanceKind::none ? 0 : row_length);
    std::ranges::generate(importance, [&] {
        if (kind == ImportanceKind::mild) {
            return random.magnitude(-2, 2);
        }
        return random.below(8) == 0 ? 0 : random.magnitude(-34, 20);
    });
    return importance;
}

} // namespace bitlathe
