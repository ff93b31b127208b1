#include "tests/ptx/machine/shared_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bitlathe::ptx {
namespace {

bool same_warp(unsigned thread, unsigned other) {
    return thread / warp_size == other / warp_size;
}

} // namespace

SharedMemory::SharedMemory(const std::vector<Extent>& variables, size_t dynamic_bytes, unsigned threads)
    : first_offset_{dynamic_bytes > 0 ? dynamic_shared_offset : static_shared_offset}, horizons_(threads) {
    std::vector<Extent> extents = variables;
    extents.insert(extents.begin(), {first_offset_, dynamic_bytes});
    data_.resize(end_of(extents) - first_offset_);
    words_.resize((data_.size() + 3) / 4);
    for (const Extent& extent : extents) {
        for (size_t offset = extent.offset; offset < extent.end(); ++offset) {
            ++words_[(offset - first_offset_) / 4].mapped_bytes;
        }
    }
}

void SharedMemory::start_block() {
    block_start_ = last_barrier_ = ++now_;
}

void SharedMemory::synchronise_block() {
    last_barrier_ = ++now_;
}

void SharedMemory::synchronise_lanes(unsigned first_thread, Mask lanes) {
    Lanes<uint32_t> joined{};
    for (const unsigned lane : LanesOf{lanes}) {
        const Lanes<uint32_t>& horizon = horizons_[first_thread + lane];
        for (unsigned other = 0; other < warp_size; ++other) {
            joined[other] = std::max(joined[other], horizon[other]);
        }
    }
    ++now_;
    for (const unsigned lane : LanesOf{lanes}) {
        joined[lane] = now_;
    }
    for (const unsigned lane : LanesOf{lanes}) {
        horizons_[first_thread + lane] = joined;
    }
}

inline bool SharedMemory::precedes(Stamp earlier, unsigned thread) const {
    return earlier.time < last_barrier_ || earlier.thread == thread ||
           (same_warp(earlier.thread, thread) &&
            earlier.time < horizons_[thread][earlier.thread % warp_size]);
}

inline void SharedMemory::require_order(Stamp earlier, Access earlier_access, const Request& request) const {
    if (!precedes(earlier, request.thread)) [[unlikely]] {
        bad_access(
            Fault::Kind::Other, "racing", request.access, request.bytes, "shared", request.offset,
            fmt::format("with no barrier since thread {}'s {}", earlier.thread, name_of(earlier_access)));
    }
}

inline void SharedMemory::join(Crowd& crowd, unsigned thread) const {
    // A rival in another warp is worth the most, since only a barrier can order it.
    const bool keep_rival = crowd.rival.time >= last_barrier_ && !same_warp(crowd.rival.thread, thread);
    if (!keep_rival && !precedes(crowd.latest, thread)) {
        crowd.rival = crowd.latest;
    }
    crowd.latest = {now_, thread};
}

inline void SharedMemory::record(History& history, const Request& request) const {
    if (request.access != Access::Write && history.write.time < block_start_) {
        bad_access(Fault::Kind::Other, "uninitialised", request.access, request.bytes, "shared",
                   request.offset);
    }
    require_order(history.write, Access::Write, request);
    if (request.access != Access::Read) {
        require_order(history.reads.latest, Access::Read, request);
        require_order(history.reads.rival, Access::Read, request);
    }
    if (request.access != Access::Atomic) {
        require_order(history.atomics.latest, Access::Atomic, request);
        require_order(history.atomics.rival, Access::Atomic, request);
    }
    if (request.access == Access::Write) {
        history.write = {now_, request.thread};
    } else {
        join(request.access == Access::Read ? history.reads : history.atomics, request.thread);
    }
}

std::byte* SharedMemory::locate(unsigned thread, uint64_t offset, size_t bytes, Access access) {
    const Request request{thread, offset, bytes, access};
    const uint64_t start = offset - first_offset_;
    const size_t first_byte = start % 4;
    const size_t end_byte = first_byte + std::min<size_t>(bytes, 4);
    for (size_t done = 0; done < bytes; done += 4) {
        const uint64_t index = (start + done) / 4;
        if (index >= words_.size() || end_byte > words_[index].mapped_bytes) {
            bad_access(Fault::Kind::Address, "out-of-bounds", access, bytes, "shared", offset);
        }
        Word& word = words_[index];
        if (bytes < 4 && !word.is_split) {
            word.histories.fill(History{word.histories[0]});
            word.is_split = true;
        }
        for (size_t byte = first_byte; byte < (word.is_split ? end_byte : 1); ++byte) {
            record(word.histories[byte], request);
        }
    }
    return &data_[start];
}

} // namespace bitlathe::ptx
