#pragma once

#include "tests/ptx/decode/kernel_builder.hpp"

namespace bitlathe::ptx {

/// Decodes an entry, with the functions that it calls inlined. Throws InvalidPtx.
Kernel decode(const Program& program, const Function& entry, const GlobalAddresses& globals);

} // namespace bitlathe::ptx
