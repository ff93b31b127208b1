#pragma once

#include <cstdint>

namespace bitlathe {

/// Sums over one row, with source x, decoded value y and column importance w. Every backend adds in the same
/// order, so the bits depend on neither the device nor how the tensor was cut into chunks.
struct ErrorSums {
    double squared_error = 0;          ///< Σ(y−x)²
    double weighted_squared_error = 0; ///< Σw(y−x)², or 0 without importance
    double squared_source = 0;         ///< Σx²

    constexpr ErrorSums& operator+=(const ErrorSums& other) {
        squared_error += other.squared_error;
        weighted_squared_error += other.weighted_squared_error;
        squared_source += other.squared_source;
        return *this;
    }
    bool operator==(const ErrorSums&) const = default;
};

/// Where weights could not be encoded faithfully, as indices into the weights passed in.
struct Faults {
    static constexpr std::uint64_t none = UINT64_MAX;

    /// The first weight that is NaN or infinite.
    std::uint64_t non_finite = none;
    /// The first weight of the first block that is too large for the type.
    std::uint64_t overflow = none;

    [[nodiscard]] constexpr bool any() const { return non_finite != none || overflow != none; }

    /// Takes in the faults of a part that starts at weight `offset`.
    constexpr void merge(const Faults& part, std::uint64_t offset) {
        if (part.non_finite != none && offset + part.non_finite < non_finite) {
            non_finite = offset + part.non_finite;
        }
        if (part.overflow != none && offset + part.overflow < overflow) {
            overflow = offset + part.overflow;
        }
    }
    bool operator==(const Faults&) const = default;
};

} // namespace bitlathe
