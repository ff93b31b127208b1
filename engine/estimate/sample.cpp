#include "engine/estimate/sample.hpp"

#include "engine/limits.hpp"
#include "engine/os/input_file.hpp"
#include "engine/text.hpp"
#include "kernels/cpu/kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <random>

namespace bitlathe {
namespace {

constexpr std::uint64_t fewest_rows = 16;
/// Each expert gets a row, up to this many.
constexpr std::uint64_t most_experts = 64;

/// One row from each of `count` equal stretches. A fixed stride could keep to one place in every attention
/// head.
std::vector<std::uint64_t> choose_rows(std::uint64_t rows, std::uint64_t count) {
    std::mt19937_64 random; // The standard fixes its sequence
    std::vector<std::uint64_t> chosen;
    std::uint64_t begin = 0;
    for (std::uint64_t stretch = 0; stretch < count; ++stretch) {
        const std::uint64_t length = (rows - begin) / (count - stretch);
        chosen.push_back(begin + random() % length);
        begin += length;
    }
    return chosen;
}

} // namespace

std::vector<SampledRows> sample_rows(const Plan& plan, const PlannedTensor& tensor,
                                     std::uint64_t sample_weights) {
    const TensorInfo& source = *tensor.source;
    const Shape& shape = source.shape;
    // A longer row has no importance, and its start stands for it. The limit is a whole number of any block.
    const std::uint64_t length = std::min(shape.row_length(), limits::weighted_row_length);
    const std::uint64_t count =
        std::min(shape.rows(), std::max({(sample_weights + length - 1) / length, fewest_rows,
                                         std::min(shape.matrices(), most_experts)}));

    const os::InputFile model{plan.inputs.model->shards().at(source.shard)};
    std::optional<os::InputFile> imatrix;
    if (tensor.importance != nullptr) {
        imatrix.emplace(plan.inputs.imatrix->file());
    }
    const cpu::Kernels kernels;
    const TypeInfo& type = info(source.type);
    std::vector<std::byte> stored(type.bytes(length));
    std::vector<SampledRows> groups;

    for (const std::uint64_t row : choose_rows(shape.rows(), count)) {
        const std::uint64_t importance_start =
            imatrix ? row / shape.rows_per_matrix() * shape.row_length() : 0;
        if (groups.empty() || groups.back().importance_start != importance_start) {
            groups.push_back({.row_length = length, .importance_start = importance_start});
            if (imatrix) {
                groups.back().importance.resize(length);
                tensor.importance->read(*imatrix, importance_start, groups.back().importance);
            }
        }
        std::vector<float>& weights = groups.back().weights;
        weights.resize(weights.size() + length);
        const std::span<float> decoded = std::span{weights}.last(length);
        model.read(source.offset + row * type.bytes(shape.row_length()), stored);
        kernels.decode(source.type, stored, decoded);
        if (const std::uint64_t column = kernels.find_non_finite(decoded); column != Faults::none) {
            model.fail(fmt::format("tensor {}: the weight in row {}, column {} is {}", printable(source.name),
                                   row, column, decoded[column]));
        }
    }
    model.check_unchanged();
    return groups;
}

} // namespace bitlathe
