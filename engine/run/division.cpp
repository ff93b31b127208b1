#include "engine/run/division.hpp"

#include "engine/limits.hpp"
#include "engine/os/process.hpp"

#include <algorithm>

namespace bitlathe {
namespace {

/// The scalar backend is over ten times slower than the others, so it checks about one row in 60, though at
/// least 16 of a tensor. The stride is a prime, so as not to fall in step with attention heads.
constexpr std::uint64_t longest_sample_stride = 61;
constexpr std::uint64_t fewest_sampled_rows = 16;

/// The vector kernels give each of 16 lanes a block, so a multiple of 16 rows leaves no lane idle.
constexpr std::uint64_t preferred_row_multiple = 16;

/// With less than this for its pieces, a worker would spend its time in system calls, so there are fewer
/// workers.
constexpr std::uint64_t smallest_useful_share = 256 << 10;

TensorJob make_job(const PlannedTensor& tensor, const Reference& reference, bool measure) {
    TensorJob job{&tensor};
    if (measure || (tensor.is_converted() && info(tensor.type).importance != ImportanceUse::ignored)) {
        job.importance = tensor.importance;
    }
    job.counterpart = reference.counterpart(tensor);
    if (reference.sampled() && tensor.is_converted()) {
        job.sample_stride =
            std::clamp<std::uint64_t>(tensor.shape.rows() / fewest_sampled_rows, 1, longest_sample_stride);
    }
    const std::uint64_t row_length = tensor.shape.row_length();
    job.columns_per_piece = job.importance != nullptr ? row_length : std::min(row_length, longest_uncut_row);
    return job;
}

std::uint64_t staging_bytes_per_row(const TensorJob& job) {
    const auto bytes = [&](Type type) { return info(type).bytes(job.columns_per_piece); };
    const PlannedTensor& tensor = *job.tensor;
    return bytes(tensor.source->type) + (tensor.is_converted() ? bytes(tensor.type) : 0) +
           (job.counterpart != nullptr ? bytes(job.counterpart->type) : 0) +
           (job.sample_stride != 0 ? bytes(tensor.type) : 0);
}

} // namespace

Piece Division::piece_at(std::size_t tensor, std::uint64_t first_weight) const {
    const TensorJob& job = jobs[tensor];
    const Shape& shape = job.tensor->shape;
    if (job.columns_per_piece < shape.row_length()) {
        return {tensor, first_weight, 1,
                std::min(job.columns_per_piece, shape.row_length() - first_weight % shape.row_length())};
    }
    // Each expert has its own importance. Without any, rows are all alike.
    const std::uint64_t alike = job.importance != nullptr ? shape.rows_per_matrix() : shape.rows();
    const std::uint64_t row = first_weight / shape.row_length();
    return {tensor, first_weight, std::min(job.rows_per_piece, alike - row % alike), shape.row_length()};
}

Division divide(const Plan& plan, const Backend& backend, const Backend* sampler, const RunOptions& options) {
    constexpr std::uint64_t padding = 3 * Division::staging_alignment;
    Division division;
    division.measure = options.measure || plan.inputs.reference.kind != Reference::Kind::none;

    std::uint64_t longest_row = 1;
    std::uint64_t row_bytes = 0;
    for (const PlannedTensor& tensor : plan.tensors) {
        const TensorJob& job =
            division.jobs.emplace_back(make_job(tensor, plan.inputs.reference, division.measure));
        if (tensor.shape.weights() != 0) {
            longest_row = std::max(longest_row, job.columns_per_piece);
            row_bytes = std::max(row_bytes, staging_bytes_per_row(job));
        }
    }

    // What a worker needs however small its pieces: the backend's scratch and two copies of a row of
    // importance.
    std::uint64_t fixed_bytes =
        backend.scratch_bytes(longest_row) + 2 * longest_row * sizeof(float) + padding;
    if (sampler != nullptr) {
        fixed_bytes += sampler->scratch_bytes(longest_row);
    }
    const WorkShape shape = backend.work_shape(
        std::min<std::size_t>(options.threads != 0 ? options.threads : os::processors(), limits::threads));
    division.workers = std::clamp<std::uint64_t>(
        options.memory / (fixed_bytes + std::max(2 * row_bytes, smallest_useful_share)), 1, shape.workers);

    const std::uint64_t share =
        options.memory / division.workers - std::min(options.memory / division.workers, fixed_bytes);
    const std::uint64_t sums_share = division.measure ? share / 4 : 0;
    const std::uint64_t most_rows =
        division.measure ? sums_share / (Division::lead_per_worker * 2 * sizeof(ErrorSums)) : UINT64_MAX;

    std::uint64_t pieces = 0;
    for (TensorJob& job : division.jobs) {
        const std::uint64_t rows = job.tensor->shape.rows();
        if (job.tensor->shape.weights() == 0) {
            continue;
        }
        const std::uint64_t bytes = staging_bytes_per_row(job);
        const std::uint64_t fitting =
            std::min({shape.chunk_weights / job.columns_per_piece, (share - sums_share) / bytes, most_rows});
        const std::uint64_t rounded =
            fitting > preferred_row_multiple ? fitting - fitting % preferred_row_multiple : fitting;
        job.rows_per_piece = std::clamp<std::uint64_t>(rounded, 1, rows);
        division.staging_bytes = std::max(division.staging_bytes, job.rows_per_piece * bytes + padding);
        pieces += (job.tensor->shape.weights() - 1) / (job.rows_per_piece * job.columns_per_piece) + 1;
    }
    division.workers = std::min(division.workers, pieces);
    return division;
}

} // namespace bitlathe
