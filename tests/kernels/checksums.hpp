#pragma once

#include "tests/kernels/fixtures.hpp"

#include <map>

namespace bitlathe::testing {

/// FNV-1a over what `encode(weights, row_length, importance)` makes of fixed rows, with and without
/// importance.
template <class Encode>
std::uint64_t checksum_of(Type type, Encode encode) {
    constexpr std::size_t row_length = 512;
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const ImportanceKind importance : importance_kinds(type)) {
        for (const RowKind kind :
             {RowKind::heavy_tailed, RowKind::positive, RowKind::sparse, RowKind::few_values}) {
            for (const std::byte byte : encode(sample_rows(kind, 5, row_length, 7), row_length,
                                               sample_importance(importance, row_length, 7))) {
                hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3;
            }
        }
    }
    return hash;
}

/// The reference's checksums, which identity_test.cpp confirms. Q2_0's is ours, and the C library's tests
/// confirm its encoder.
inline const std::map<Type, std::uint64_t>& stored_checksums() {
    static const std::map<Type, std::uint64_t> checksums{
        // CHECKSUMS
    };
    return checksums;
}

} // namespace bitlathe::testing
