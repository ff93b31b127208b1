#include "engine/os/descriptor.hpp"

#include "engine/error.hpp"
#include "engine/text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace bitlathe::os {

bool Descriptor::close() {
    // Linux has released the descriptor even when close is interrupted.
    return !is_open() || ::close(std::exchange(number_, -1)) == 0 || errno == EINTR;
}

std::string describe_error(int number) {
    return std::generic_category().message(number);
}

void throw_last_error(const std::string& path, std::string_view action) {
    const int number = errno;
    throw Error(fmt::format("{}: cannot {}: {}", printable(path), action, describe_error(number)));
}

} // namespace bitlathe::os
