#include "tests/ptx/machine/access.hpp"

#include <fmt/core.h>

namespace bitlathe::ptx {

std::string_view name_of(Access access) {
    constexpr std::string_view names[] = {"read", "write", "atomic update"};
    return names[static_cast<size_t>(access)];
}

void bad_access(Fault::Kind kind, std::string_view problem, Access access, size_t bytes,
                std::string_view space, uint64_t address, std::string_view detail) {
    throw Fault{kind, fmt::format("{} {} of {} bytes at {} address {:#x}{}{}", problem, name_of(access),
                                  bytes, space, address, detail.empty() ? "" : ", ", detail)};
}

} // namespace bitlathe::ptx
