#pragma once

#include "tests/ptx/machine/access.hpp"
#include "tests/ptx/machine/kernel.hpp"

#include <vector>

namespace bitlathe::ptx {

/// A thread block's shared memory, with a check for races.
///
/// Two accesses to a byte by different threads race unless both are reads, both are atomic, or a chain of
/// barriers and `bar.warp.sync`s lies between them. That does not depend on the order in which the threads
/// happen to run here. A clock advances at each synchronisation, and accesses are stamped with it.
class SharedMemory {
public:
    SharedMemory(const std::vector<Extent>& variables, size_t dynamic_bytes, unsigned threads);

    /// Forgets all that was written.
    void start_block();
    void synchronise_block();
    void synchronise_lanes(unsigned first_thread, Mask lanes);

    /// Checks an access and returns its bytes, or throws a Fault.
    std::byte* locate(unsigned thread, uint64_t offset, size_t bytes, Access access);

private:
    struct Stamp {
        uint32_t time = 0;
        uint32_t thread = 0;
    };

    /// Stands for any number of accesses that may overlap. Keeping only two can miss a race with a third, but
    /// never invents one.
    struct Crowd {
        Stamp latest;
        Stamp rival;
    };

    struct History {
        Stamp write;
        Crowd reads;
        Crowd atomics;
    };

    /// Four aligned bytes, which share the first history until an access tells them apart.
    struct Word {
        bool is_split = false;
        uint8_t mapped_bytes = 0;
        std::array<History, 4> histories;
    };

    struct Request {
        unsigned thread;
        uint64_t offset;
        size_t bytes;
        Access access;
    };

    bool precedes(Stamp earlier, unsigned thread) const;
    void require_order(Stamp earlier, Access earlier_access, const Request& request) const;
    void join(Crowd& crowd, unsigned thread) const;
    void record(History& history, const Request& request) const;

    size_t first_offset_; ///< Nothing below it is mapped or stored.
    std::vector<std::byte> data_;
    std::vector<Word> words_;
    uint32_t now_ = 0;
    uint32_t block_start_ = 0;
    uint32_t last_barrier_ = 0;
    /// For each thread, and each lane of its warp: that lane's accesses before this time precede the
    /// thread's.
    std::vector<Lanes<uint32_t>> horizons_;
};

} // namespace bitlathe::ptx
