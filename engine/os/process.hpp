#pragma once

#include <cstddef>
#include <optional>

namespace bitlathe::os {

/// How many processors this process may run on.
[[nodiscard]] std::size_t processors();

/// The columns of the terminal behind standard error, or nothing if it is not one that can redraw a line.
[[nodiscard]] std::optional<std::size_t> terminal_width();

} // namespace bitlathe::os
