#pragma once

#include "engine/measure/piece_meter.hpp"

// Looks at single blocks, on the CPU. Only rows that are wrong or differ come here, so it is seldom on the
// critical path.
namespace bitlathe {

/// Counts the piece's blocks that differ from `theirs`, an encoding of the same type, and keeps the worst.
[[nodiscard]] std::uint64_t count_differing_blocks(const EncodedPiece& piece,
                                                   std::span<const std::byte> theirs,
                                                   std::optional<WorstBlock>& worst);

/// Counts the piece's weights that decode to NaN or infinity, and keeps the first block with any.
[[nodiscard]] std::uint64_t count_non_finite(const EncodedPiece& piece, std::optional<WorstBlock>& worst);

/// Replaces `worst` by a worse block. The result does not depend on the order of the calls.
void keep_worse(std::optional<WorstBlock>& worst, const WorstBlock& block);

} // namespace bitlathe
