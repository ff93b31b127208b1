#include "engine/backend/chunk.hpp"

namespace bitlathe {

Chunk rows_of(const Chunk& chunk, std::size_t first, std::size_t count) {
    const auto cut = [&](auto buffer) {
        const std::size_t per_row = buffer.size() / chunk.rows;
        return buffer.subspan(first * per_row, count * per_row);
    };
    Chunk part = chunk;
    part.rows = count;
    part.source = cut(chunk.source);
    part.encoded = cut(chunk.encoded);
    part.errors = cut(chunk.errors);
    part.reference = cut(chunk.reference);
    part.reference_errors = cut(chunk.reference_errors);
    return part;
}

} // namespace bitlathe
