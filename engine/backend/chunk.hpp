#pragma once

#include "engine/backend/backend.hpp"

#include <new>

namespace bitlathe {

/// Some of a chunk's rows, with the matching parts of its buffers.
[[nodiscard]] Chunk rows_of(const Chunk& chunk, std::size_t first, std::size_t count);

/// Calls `process` on runs of at most `step` rows, and gathers their faults.
template <class Process>
Faults in_steps(const Chunk& chunk, std::size_t step, Process process) {
    Faults faults;
    for (std::size_t row = 0; row < chunk.rows; row += step) {
        faults.merge(process(rows_of(chunk, row, std::min(step, chunk.rows - row))), row * chunk.row_length);
    }
    return faults;
}

/// Uninitialised memory, aligned to a page.
class HostBuffer {
public:
    HostBuffer() = default;
    explicit HostBuffer(std::size_t size)
        : bytes_{static_cast<std::byte*>(::operator new(size, alignment))}, size_{size} {}

    [[nodiscard]] std::span<std::byte> bytes() const { return {bytes_.get(), size_}; }

private:
    static constexpr std::align_val_t alignment{4096};
    struct Free {
        void operator()(std::byte* bytes) const { ::operator delete(bytes, alignment); }
    };

    std::unique_ptr<std::byte, Free> bytes_;
    std::size_t size_ = 0;
};

} // namespace bitlathe
