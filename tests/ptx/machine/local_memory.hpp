#pragma once

#include "tests/ptx/machine/access.hpp"
#include "tests/ptx/machine/kernel.hpp"

#include <vector>

namespace bitlathe::ptx {

/// The private memory of a warp's threads: their local variables and the parameters of their calls.
class LocalMemory {
public:
    explicit LocalMemory(const std::vector<Extent>& variables);

    /// Forgets all that was written.
    void start_block();

    /// Checks an access and returns its bytes, or throws a Fault.
    std::byte* locate(unsigned lane, uint64_t offset, size_t bytes, Access access);

private:
    enum State : uint8_t { Written = 0, Unwritten = 1, Unmapped = 2 };

    std::vector<State> fresh_frame_;
    std::vector<State> states_;
    std::vector<std::byte> data_;
};

} // namespace bitlathe::ptx
