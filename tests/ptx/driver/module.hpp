#pragma once

#include "tests/ptx/driver/journal.hpp"
#include "tests/ptx/machine/global_memory.hpp"
#include "tests/ptx/machine/kernel.hpp"

#include <memory>
#include <vector>

namespace bitlathe::ptx {

/// Every device poses as the oldest that CUDA 13 supports.
inline constexpr int compute_capability = 75;

struct Entry {
    Kernel kernel;
    Journal::KernelKey key;
    std::vector<std::shared_ptr<Allocation>> variables; ///< The module's `.global` and `.const` ones.
};

struct Module {
    std::vector<std::shared_ptr<const Entry>> entries;
    std::vector<uint64_t> handles; ///< The CUfunction of each entry.
};

/// Parses and decodes every entry. Throws a Refusal or a Misuse.
std::vector<std::shared_ptr<const Entry>> load_entries(std::string_view text, int driver_version);

} // namespace bitlathe::ptx
