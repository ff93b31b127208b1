#include "engine/run/readers.hpp"

#include "engine/error.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace bitlathe {

void TensorReader::read(const os::FileRef& file, const TensorInfo& stored, std::uint64_t first_weight,
                        std::span<std::byte> bytes) {
    try {
        const os::InputFile& input = files_.hold(held_, file);
        input.read(stored.offset + info(stored.type).bytes(first_weight), bytes);
        input.check_unchanged();
    } catch (const Error& error) {
        throw Error(fmt::format("{} (at tensor {})", error.what(), printable(stored.name)));
    }
}

void MatrixImportance::load(const ImatrixEntry* entry, const Shape& shape, const Piece& piece) {
    const std::uint64_t matrix = piece.first_weight / (shape.row_length() * shape.rows_per_matrix());
    const std::uint64_t first = matrix * shape.row_length();
    if (entry == entry_ && first == first_) {
        return;
    }
    entry_ = entry;
    first_ = first;
    repaired_for_ = 0;
    values_.resize(entry == nullptr ? 0 : shape.row_length());
    if (entry != nullptr) {
        const os::InputFile& file = files_.hold(held_, imatrix_->file());
        entry->read(file, first, values_);
        file.check_unchanged();
    }
    sum_ = std::accumulate(values_.begin(), values_.end(), 0.0);
}

std::span<const float> MatrixImportance::for_encoding(Type type) {
    if (entry_ == nullptr || info(type).importance == ImportanceUse::ignored) {
        return values_;
    }
    // With no importance at all a search has nothing to go by, and can settle on a scale of zero.
    const std::uint64_t block_weights = info(type).block_weights;
    if (std::exchange(repaired_for_, block_weights) != block_weights) {
        repaired_.clear();
        for (const auto& zeros : entry_->zero_blocks(block_weights)) {
            const std::uint64_t end = std::min(zeros.end, first_ + values_.size());
            for (auto at = std::max(zeros.begin, first_); at < end; ++at) {
                if (repaired_.empty()) {
                    repaired_ = values_;
                }
                repaired_[at - first_] = 1;
            }
        }
    }
    return repaired_.empty() ? values_ : repaired_;
}

std::string describe_position(const Shape& shape, std::uint64_t weight) {
    const std::uint64_t row = weight / shape.row_length();
    return fmt::format("{}row {}, column {}",
                       shape.matrices() > 1 ? fmt::format("expert {}, ", row / shape.rows_per_matrix()) : "",
                       row % shape.rows_per_matrix(), weight % shape.row_length());
}

void throw_fault(const Model& model, const TensorInfo& source, Type target, const Piece& piece,
                 const Faults& faults) {
    // The first row with a fault is named, however rows are grouped. Within it, a NaN is the likelier cause.
    const TypeInfo& type = info(target);
    const bool is_overflow = faults.non_finite == Faults::none ||
                             faults.overflow / piece.row_length < faults.non_finite / piece.row_length;
    const std::string position = describe_position(
        source.shape, piece.first_weight + (is_overflow ? faults.overflow : faults.non_finite));
    const std::string cause = is_overflow
                                  ? fmt::format("the {} at {} is too large for {}",
                                                type.is_quantized() ? "block" : "weight", position, type.name)
                                  : fmt::format("the weight at {} is NaN or infinite", position);
    throw Error(fmt::format("{}: tensor {}: {}", printable(model.shards()[source.shard].path),
                            printable(source.name), cause));
}

} // namespace bitlathe
