#pragma once

#include "tests/ptx/syntax/ast.hpp"

#include <string_view>

namespace bitlathe::ptx {

/// Throws InvalidPtx. Opcodes are not looked at here.
Program parse(std::string_view text);

} // namespace bitlathe::ptx
