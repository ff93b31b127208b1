#pragma once

#include <cstdio>

namespace bitlathe::os {

/// For a program that runs someone else's code on behalf of its parent. It makes no core file from then on,
/// and ends when its input is closed, whatever it is doing.
///
/// Returns a private stream to the parent; what anyone else prints goes to standard error. Null on failure.
[[nodiscard]] std::FILE* become_helper();

} // namespace bitlathe::os
