#pragma once

#include "tests/ptx/machine/access.hpp"

#include <cstdlib>
#include <memory>
#include <vector>

namespace bitlathe::ptx {

/// A piece of device memory, which knows which of its bytes were ever written. Its address is no host
/// address, is far from every other allocation's and is never used again.
class Allocation {
public:
    explicit Allocation(size_t bytes, bool read_only = false);

    uint64_t address() const { return address_; }
    size_t size() const { return size_; }
    bool is_read_only() const { return read_only_; }
    bool contains(uint64_t address, size_t bytes) const {
        return bytes <= size_ && address - address_ <= size_ - bytes;
    }

    // These take a range that the allocation contains.
    bool is_written(uint64_t address, size_t bytes) const;
    std::byte* data(uint64_t address) { return data_.get() + (address - address_); }
    std::byte* data_to_write(uint64_t address, size_t bytes);

private:
    struct Free {
        void operator()(std::byte* bytes) const { std::free(bytes); }
    };
    using Bytes = std::unique_ptr<std::byte, Free>;

    static Bytes zeroed(size_t bytes);

    uint64_t address_;
    size_t size_;
    bool read_only_;
    Bytes data_;
    Bytes written_; ///< A byte for each byte, so that kernels on different host threads share none.
};

/// The allocations that one launch can reach.
class GlobalMemory {
public:
    explicit GlobalMemory(std::vector<std::shared_ptr<Allocation>> allocations);

    /// Checks an access and returns its bytes, or throws a Fault.
    std::byte* locate(uint64_t address, size_t bytes, Access access);

private:
    Allocation& find(uint64_t address, size_t bytes, Access access) const;

    std::vector<std::shared_ptr<Allocation>> allocations_;
    Allocation* latest_ = nullptr;
};

} // namespace bitlathe::ptx
