#include "tests/ptx/machine/global_memory.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstring>

namespace bitlathe::ptx {
namespace {

/// Wider than any 32-bit index can reach.
constexpr uint64_t gap = uint64_t{1} << 36;

/// The driver promises 256 bytes. Giving no more than that exposes code that counts on more.
constexpr uint64_t alignment = 256;

uint64_t reserve_addresses(size_t bytes) {
    static std::atomic<uint64_t> next{gap};
    return next.fetch_add((bytes / gap + 2) * gap) + alignment;
}

} // namespace

Allocation::Allocation(size_t bytes, bool read_only)
    : address_{reserve_addresses(bytes)},
      size_{bytes},
      read_only_{read_only},
      data_{zeroed(bytes)},
      written_{zeroed(bytes)} {}

// calloc leaves pages unmapped until they are touched, so that posing as a large device costs little.
Allocation::Bytes Allocation::zeroed(size_t bytes) {
    Bytes result{static_cast<std::byte*>(std::calloc(bytes, 1))};
    if (!result) {
        throw std::bad_alloc{};
    }
    return result;
}

bool Allocation::is_written(uint64_t address, size_t bytes) const {
    return std::memchr(written_.get() + (address - address_), 0, bytes) == nullptr;
}

std::byte* Allocation::data_to_write(uint64_t address, size_t bytes) {
    std::memset(written_.get() + (address - address_), 1, bytes);
    return data(address);
}

GlobalMemory::GlobalMemory(std::vector<std::shared_ptr<Allocation>> allocations)
    : allocations_{std::move(allocations)} {}

std::byte* GlobalMemory::locate(uint64_t address, size_t bytes, Access access) {
    if (latest_ == nullptr || !latest_->contains(address, bytes)) {
        latest_ = &find(address, bytes, access);
    }
    if (access != Access::Read && latest_->is_read_only()) {
        bad_access(Fault::Kind::Address, "forbidden", access, bytes, "constant", address);
    }
    if (access == Access::Write) {
        return latest_->data_to_write(address, bytes);
    }
    if (!latest_->is_written(address, bytes)) {
        bad_access(Fault::Kind::Other, "uninitialised", access, bytes, "global", address,
                   fmt::format("offset {} in an allocation of {} bytes", address - latest_->address(),
                               latest_->size()));
    }
    return latest_->data(address);
}

Allocation& GlobalMemory::find(uint64_t address, size_t bytes, Access access) const {
    for (const auto& allocation : allocations_) {
        if (allocation->contains(address, bytes)) {
            return *allocation;
        }
    }
    std::string detail = "near no live allocation of this context";
    for (const auto& allocation : allocations_) {
        const auto offset = static_cast<int64_t>(address - allocation->address());
        if (address - allocation->address() + gap / 2 < allocation->size() + gap) {
            detail = fmt::format("offset {} in an allocation of {} bytes", offset, allocation->size());
        }
    }
    bad_access(Fault::Kind::Address, "out-of-bounds", access, bytes, "global", address, detail);
}

} // namespace bitlathe::ptx
