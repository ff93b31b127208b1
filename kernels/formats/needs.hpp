#pragma once

// What an encoder needs besides weights and importance. Each format declares it in its own file.

#include "kernels/codebooks/codebook.hpp"
#include "kernels/type.hpp"

namespace bitlathe {

/// Whether, with importance, the type judges a weight's size against the mean square of its whole row.
[[nodiscard]] bool needs_row_mean_squares(Type type);

/// Null for a type without a grid. Builds the tables on first use, and is safe to call from several threads.
[[nodiscard]] const Codebook* codebook_for(Type type);

} // namespace bitlathe
