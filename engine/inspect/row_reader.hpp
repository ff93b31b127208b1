#pragma once

#include "engine/inspect/inspection.hpp"
#include "engine/run/readers.hpp"
#include "kernels/cpu/kernels.hpp"

namespace bitlathe::inspect {

/// The same columns of evenly spaced rows. The columns come from Inspection::readable().
struct Patch {
    std::uint64_t first_row = 0;
    std::uint64_t rows = 1;
    std::uint64_t row_stride = 1;
    Stretch columns;

    [[nodiscard]] std::uint64_t row(std::uint64_t index) const { return first_row + index * row_stride; }
    [[nodiscard]] std::uint64_t weights() const { return rows * columns.count; }
};

/// A patch's weights, row after row, in buffers that are the caller's until the next read.
struct Rows {
    Patch patch;
    std::span<float> source;
    std::span<float> decoded;
    std::span<const std::byte> blocks;
    /// 1 for each block whose bytes are not the reference's. Empty unless they were compared.
    std::span<const std::uint8_t> differs;
};

/// Reads or encodes patches for one thread. Throws Error.
class RowReader {
public:
    explicit RowReader(const Inspection& inspection);

    /// To compare, the reference must have blocks of the same type.
    [[nodiscard]] Rows read(const Patch& patch, bool compare);
    /// The reference's blocks for the patch that was read last, and their type. There must be some.
    [[nodiscard]] std::span<const std::byte> read_reference(const Patch& patch);
    [[nodiscard]] Type reference_type() const;

private:
    void read_stored(TensorReader& reader, const Model& model, const TensorInfo& stored, const Patch& patch,
                     std::vector<std::byte>& bytes) const;
    void encode(const Patch& patch);

    const Inspection& inspection_;
    const Subject& subject_;
    cpu::Kernels kernels_;
    TensorReader source_reader_;
    TensorReader block_reader_;
    TensorReader reference_reader_;

    std::vector<std::byte> source_bytes_;
    std::vector<std::byte> blocks_;
    std::vector<std::byte> reference_blocks_;
    std::vector<float> source_;
    std::vector<float> decoded_;
    std::vector<std::uint8_t> differs_;
};

} // namespace bitlathe::inspect
