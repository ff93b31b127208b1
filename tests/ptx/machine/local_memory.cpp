#include "tests/ptx/machine/local_memory.hpp"

#include <algorithm>

namespace bitlathe::ptx {

LocalMemory::LocalMemory(const std::vector<Extent>& variables)
    : fresh_frame_(end_of(variables), Unmapped),
      states_(warp_size * fresh_frame_.size()),
      data_(states_.size()) {
    for (const Extent& variable : variables) {
        std::fill_n(fresh_frame_.data() + variable.offset, variable.bytes, Unwritten);
    }
}

void LocalMemory::start_block() {
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        std::ranges::copy(fresh_frame_, states_.data() + lane * fresh_frame_.size());
    }
}

std::byte* LocalMemory::locate(unsigned lane, uint64_t offset, size_t bytes, Access access) {
    if (offset >= fresh_frame_.size() || offset + bytes > fresh_frame_.size()) {
        bad_access(Fault::Kind::Address, "out-of-bounds", access, bytes, "local", offset);
    }
    const size_t start = lane * fresh_frame_.size() + offset;
    unsigned found = Written;
    for (size_t i = start; i < start + bytes; ++i) {
        found |= states_[i];
    }
    if ((found & Unmapped) != 0) {
        bad_access(Fault::Kind::Address, "out-of-bounds", access, bytes, "local", offset);
    }
    if (found == Unwritten) {
        if (access != Access::Write) {
            bad_access(Fault::Kind::Other, "uninitialised", access, bytes, "local", offset);
        }
        std::fill_n(&states_[start], bytes, Written);
    }
    return &data_[start];
}

} // namespace bitlathe::ptx
