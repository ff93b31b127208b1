#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace bitlathe {

/// A tensor type, numbered as in GGUF files.
enum class Type : std::uint32_t {
#define FORMAT(name, number, ...) name = (number),
#define OPAQUE FORMAT
#include "kernels/formats.def"
};

/// What a type's encoder does with column importance.
enum class ImportanceUse { ignored, optional, required };

struct TypeInfo {
    Type type;
    std::string_view name;
    std::size_t block_weights;
    std::size_t block_bytes;
    ImportanceUse importance;
    /// False for types that can only be copied, such as integers.
    bool has_kernels;

    [[nodiscard]] constexpr bool is_quantized() const { return block_weights > 1; }
    /// Whether llama.cpp build 9222, the reference, knows the type. Types are numbered as they are added.
    [[nodiscard]] constexpr bool is_in_reference() const { return type <= Type::Q1_0; }
    [[nodiscard]] constexpr bool fits(std::uint64_t row_length) const {
        return row_length % block_weights == 0;
    }
    /// The size of `weights` values, which must fill whole blocks.
    [[nodiscard]] constexpr std::uint64_t bytes(std::uint64_t weights) const {
        return weights / block_weights * block_bytes;
    }
    [[nodiscard]] constexpr double bits_per_weight() const {
        return 8.0 * static_cast<double>(block_bytes) / static_cast<double>(block_weights);
    }
};

/// Every known type: those with kernels first, from the most bits per weight to the fewest.
inline constexpr std::array all_types{
#define FORMAT(name, number, weights, bytes, importance, file)                                               \
    TypeInfo{Type::name, #name, weights, bytes, ImportanceUse::importance, true},
#define OPAQUE(name, number, weights, bytes)                                                                 \
    TypeInfo{Type::name, #name, weights, bytes, ImportanceUse::ignored, false},
#include "kernels/formats.def" // NOLINT(readability-duplicate-include)
};

[[nodiscard]] constexpr const TypeInfo& info(Type type) {
    return *std::ranges::find(all_types, type, &TypeInfo::type);
}

/// The type's place in all_types, which is its place in every table of kernels.
[[nodiscard]] constexpr std::size_t place_of(Type type) {
    return static_cast<std::size_t>(&info(type) - all_types.data());
}

[[nodiscard]] std::optional<Type> type_from_number(std::uint32_t number);

/// Accepts a name in any case, such as `q4_k`.
[[nodiscard]] std::optional<Type> type_from_name(std::string_view name);

} // namespace bitlathe
