#pragma once

#include <string>
#include <string_view>

namespace bitlathe::cli {

/// The roff source of the page for `bitlathe` or `bitlathe-studio`. It holds no date, so that a build can be
/// reproduced. Throws Error for another name.
[[nodiscard]] std::string man_page(std::string_view program);

} // namespace bitlathe::cli
