#include "engine/run/piece_processor.hpp"

#include "engine/error.hpp"
#include "engine/gguf/bytes.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

namespace bitlathe {
namespace {

std::uint64_t count_equal_blocks(std::span<const std::byte> ours, std::span<const std::byte> theirs,
                                 std::size_t block_bytes) {
    if (std::memcmp(ours.data(), theirs.data(), ours.size()) == 0) {
        return ours.size() / block_bytes;
    }
    std::uint64_t equal = 0;
    for (std::size_t at = 0; at < ours.size(); at += block_bytes) {
        equal += std::memcmp(&ours[at], &theirs[at], block_bytes) == 0 ? 1 : 0;
    }
    return equal;
}

std::string describe_position(const Shape& shape, std::uint64_t weight) {
    const std::uint64_t row = weight / shape.row_length();
    return fmt::format("{}row {}, column {}",
                       shape.matrices() > 1 ? fmt::format("expert {}, ", row / shape.rows_per_matrix()) : "",
                       row % shape.rows_per_matrix(), weight % shape.row_length());
}

} // namespace

PieceProcessor::PieceProcessor(const Plan& plan, const Division& division, OpenFiles& files,
                               std::unique_ptr<Worker> worker, std::unique_ptr<Worker> sampler)
    : plan_(plan),
      division_(division),
      files_(files),
      worker_(std::move(worker)),
      sampler_(std::move(sampler)) {}

std::span<const std::byte> PieceProcessor::process(const Piece& piece, RowMeasurements& measured) {
    piece_ = piece;
    job_ = &division_.jobs[piece.tensor];
    std::span<std::byte> staging = worker_->staging();
    source_ = carve(staging, tensor().source->type, piece.weights());
    result_ = tensor().is_converted() ? carve(staging, tensor().type, piece.weights()) : source_;

    read(source_file_, *plan_.inputs.model, *tensor().source, source_);
    load_importance();
    if (!division_.measure) {
        encode({});
        return result_;
    }

    measured = {piece.row_length, importance_.sum, std::vector<ErrorSums>(piece.rows)};
    encode(measured.errors);
    if (job_->counterpart != nullptr) {
        compare_with_file(staging, measured);
    } else if (job_->sample_stride != 0) {
        compare_with_samples(staging, measured);
    }
    return result_;
}

void PieceProcessor::read(OpenFiles::Held& held, const Model& model, const TensorInfo& stored,
                          std::span<std::byte> bytes) {
    try {
        const os::InputFile& file = files_.hold(held, model.shards()[stored.shard]);
        file.read(stored.offset + info(stored.type).bytes(piece_.first_weight), bytes);
        file.check_unchanged();
    } catch (const Error& error) {
        throw Error(fmt::format("{} (at tensor {})", error.what(), printable(stored.name)));
    }
}

void PieceProcessor::load_importance() {
    const Shape& shape = tensor().shape;
    const std::uint64_t matrix = piece_.first_weight / (shape.row_length() * shape.rows_per_matrix());
    if (importance_.job == job_ && importance_.matrix == matrix) {
        return;
    }
    importance_ = {job_, matrix};
    if (job_->importance == nullptr) {
        return;
    }

    const std::uint64_t first = matrix * shape.row_length();
    const os::InputFile& file = files_.hold(imatrix_file_, plan_.inputs.imatrix->file());
    importance_.values.resize(shape.row_length());
    job_->importance->read(file, first, importance_.values);
    file.check_unchanged();
    importance_.sum = std::accumulate(importance_.values.begin(), importance_.values.end(), 0.0);

    // With no importance at all a search has nothing to go by, and can settle on a scale of zero.
    const TypeInfo& type = info(tensor().type);
    if (tensor().is_converted() && type.importance != ImportanceUse::ignored) {
        for (const auto& zeros : job_->importance->zero_blocks(type.block_weights)) {
            for (auto at = std::max(zeros.begin, first); at < std::min(zeros.end, first + shape.row_length());
                 ++at) {
                if (importance_.repaired.empty()) {
                    importance_.repaired = importance_.values;
                }
                importance_.repaired[at - first] = 1;
            }
        }
    }
}

Chunk PieceProcessor::chunk_of(std::uint64_t first_row, std::uint64_t rows) const {
    const Type type = tensor().source->type;
    const std::uint64_t row_bytes = info(type).bytes(piece_.row_length);
    return {.rows = rows,
            .row_length = piece_.row_length,
            .source_type = type,
            .source = source_.subspan(first_row * row_bytes, rows * row_bytes),
            .importance = importance_.values,
            .target_type = tensor().type};
}

void PieceProcessor::encode(std::span<ErrorSums> errors) {
    if (!info(tensor().source->type).has_kernels) {
        return;
    }
    // A copy is only checked. The error of repaired blocks is still weighed by their true importance.
    const bool is_repaired = !importance_.repaired.empty();
    Chunk chunk = chunk_of(0, piece_.rows);
    if (tensor().is_converted()) {
        chunk.importance = importance_.for_encoding();
        chunk.effort = plan_.recipe.effort;
        chunk.encoded = result_;
        chunk.errors = is_repaired ? std::span<ErrorSums>{} : errors;
    }
    if (const Faults faults = worker_->process(chunk); faults.any()) {
        fail(faults);
    }
    if (is_repaired && !errors.empty()) {
        measure(0, tensor().type, result_, errors);
    }
}

void PieceProcessor::measure(std::uint64_t first_row, Type type, std::span<const std::byte> blocks,
                             std::span<ErrorSums> errors) {
    Chunk chunk = chunk_of(first_row, errors.size());
    chunk.reference_type = type;
    chunk.reference = blocks;
    chunk.reference_errors = errors;
    worker_->process(chunk);
}

void PieceProcessor::compare(std::uint64_t first_row, Type type, std::span<const std::byte> blocks,
                             std::span<ErrorSums> errors, RowMeasurements& measured) {
    if (type == tensor().type) {
        const std::size_t block_bytes = info(type).block_bytes;
        const auto ours = result_.subspan(info(type).bytes(first_row * piece_.row_length), blocks.size());
        const std::uint64_t equal = count_equal_blocks(ours, blocks, block_bytes);
        measured.blocks_compared += blocks.size() / block_bytes;
        measured.blocks_agreeing += equal;
        // The usual case: the same bytes have the same error, and need not be decoded again.
        if (equal * block_bytes == blocks.size()) {
            std::ranges::copy(std::span{measured.errors}.subspan(first_row, errors.size()), errors.begin());
            return;
        }
    }
    if (info(type).has_kernels && info(tensor().source->type).has_kernels) {
        measure(first_row, type, blocks, errors);
    } else {
        constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
        std::ranges::fill(errors, ErrorSums{unknown, unknown});
    }
}

void PieceProcessor::compare_with_file(std::span<std::byte>& staging, RowMeasurements& measured) {
    const TensorInfo& theirs = *job_->counterpart;
    const auto blocks = carve(staging, theirs.type, piece_.weights());
    read(reference_file_, *plan_.inputs.reference.model, theirs, blocks);
    measured.reference_errors.resize(piece_.rows);
    compare(0, theirs.type, blocks, measured.reference_errors, measured);
}

void PieceProcessor::compare_with_samples(std::span<std::byte>& staging, RowMeasurements& measured) {
    const std::uint64_t piece_row = piece_.first_weight / tensor().shape.row_length();
    measured.compared_stride = job_->sample_stride;
    measured.first_compared = gguf::round_up(piece_row, job_->sample_stride) - piece_row;

    const auto blocks = carve(staging, tensor().type, piece_.row_length);
    for (auto row = measured.first_compared; row < piece_.rows; row += job_->sample_stride) {
        Chunk chunk = chunk_of(row, 1);
        chunk.importance = importance_.for_encoding();
        chunk.encoded = blocks;
        sampler_->process(chunk);
        compare(row, tensor().type, blocks, {&measured.reference_errors.emplace_back(), 1}, measured);
    }
}

void PieceProcessor::fail(const Faults& faults) const {
    // The first row with a fault is named, however rows are grouped. Within it, a NaN is the likelier cause.
    const TypeInfo& type = info(tensor().type);
    const bool is_overflow = faults.non_finite == Faults::none ||
                             faults.overflow / piece_.row_length < faults.non_finite / piece_.row_length;
    const TensorInfo& source = *tensor().source;
    const std::string position = describe_position(
        source.shape, piece_.first_weight + (is_overflow ? faults.overflow : faults.non_finite));
    const std::string cause = is_overflow
                                  ? fmt::format("the {} at {} is too large for {}",
                                                type.is_quantized() ? "block" : "weight", position, type.name)
                                  : fmt::format("the weight at {} is NaN or infinite", position);
    source_file_->fail(fmt::format("tensor {}: {}", printable(source.name), cause));
}

} // namespace bitlathe
