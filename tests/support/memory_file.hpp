#pragma once

#include "engine/os/descriptor.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bitlathe::testing {

/// A file that has a path but touches no disk.
class MemoryFile {
public:
    /// It holds `content`, then zeros up to `size`.
    explicit MemoryFile(std::string_view content, std::uint64_t size = 0)
        : descriptor_(::memfd_create("test", MFD_CLOEXEC)) {
        if (::ftruncate(descriptor_.get(), static_cast<off_t>(size)) != 0 ||
            ::write(descriptor_.get(), content.data(), content.size()) != std::ssize(content)) {
            throw std::runtime_error("cannot make a file in memory");
        }
    }

    [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_.get()); }

private:
    os::Descriptor descriptor_;
};

} // namespace bitlathe::testing
