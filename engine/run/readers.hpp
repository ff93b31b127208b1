#pragma once

#include "engine/gguf/model.hpp"
#include "engine/imatrix/imatrix.hpp"
#include "engine/run/cutting.hpp"
#include "engine/run/open_files.hpp"

#include <span>
#include <string>
#include <vector>

// What a worker reads its pieces with. Each reader belongs to one thread.
namespace bitlathe {

/// Reads parts of one model's tensors.
class TensorReader {
public:
    explicit TensorReader(OpenFiles& files) : files_(files) {}

    /// Fills `bytes` with the blocks from this weight on. Throws an Error that names the file and the tensor,
    /// also if the file has changed since its header was read.
    void read(const Model& model, const TensorInfo& stored, std::uint64_t first_weight,
              std::span<std::byte> bytes) {
        read(model.shards()[stored.shard], stored, first_weight, bytes);
    }
    /// `file` must outlive the OpenFiles.
    void read(const os::FileRef& file, const TensorInfo& stored, std::uint64_t first_weight,
              std::span<std::byte> bytes);

private:
    OpenFiles& files_;
    OpenFiles::Held held_;
};

/// The importance of the matrix that a piece lies in.
class MatrixImportance {
public:
    /// `imatrix` may be null if every entry is.
    MatrixImportance(const Imatrix* imatrix, OpenFiles& files) : imatrix_(imatrix), files_(files) {}

    /// Reads only when the matrix changes. `entry` fits `shape`, or is null for no importance.
    void load(const ImatrixEntry* entry, const Shape& shape, const Piece& piece);

    /// One for each column, or none.
    [[nodiscard]] std::span<const float> values() const { return values_; }
    [[nodiscard]] double sum() const { return sum_; }
    /// What this type's encoder is given: values() itself, or a copy with 1 in the blocks that are all zero.
    /// It is valid until the next call.
    [[nodiscard]] std::span<const float> for_encoding(Type type);

private:
    const Imatrix* imatrix_;
    OpenFiles& files_;
    OpenFiles::Held held_;

    const ImatrixEntry* entry_ = nullptr;
    /// The index in the entry of the first value.
    std::uint64_t first_ = 0;
    std::vector<float> values_;
    double sum_ = 0;
    /// For blocks of this length; empty if none is all zero.
    std::uint64_t repaired_for_ = 0;
    std::vector<float> repaired_;
};

/// Such as `expert 2, row 5, column 17`.
[[nodiscard]] std::string describe_position(const Shape& shape, std::uint64_t weight);

/// Throws an Error that names the file, the tensor and the position of a piece's first fault. `target` is
/// the type that it was being encoded as.
[[noreturn]] void throw_fault(const Model& model, const TensorInfo& source, Type target, const Piece& piece,
                              const Faults& faults);

} // namespace bitlathe
