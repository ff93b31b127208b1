#pragma once

#include "tests/ptx/machine/lanes.hpp"

#include <cstddef>
#include <string_view>

namespace bitlathe::ptx {

enum class Access { Read, Write, Atomic };

std::string_view name_of(Access access);

/// Throws a fault such as "out-of-bounds read of 4 bytes at shared address 0x40".
[[noreturn]] void bad_access(Fault::Kind kind, std::string_view problem, Access access, size_t bytes,
                             std::string_view space, uint64_t address, std::string_view detail = {});

} // namespace bitlathe::ptx
