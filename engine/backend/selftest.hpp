#pragma once

#include "engine/backend/backend.hpp"

namespace bitlathe {

/// How one type fared on one device, against the scalar backend, over generated rows of every kind.
struct SelfTest {
    std::size_t blocks = 0;
    std::size_t identical_blocks = 0;
    /// Decoding those blocks, and arbitrary bytes, gave the same floats.
    bool decodes_alike = true;
    /// The error sums were the same, and so were the faults found in rows with infinities and huge weights.
    bool measures_alike = true;
    /// Products with one to eight columns had the bits of the scalar backend's, taken a column at a time.
    bool multiplies_alike = true;

    // What the device's own encoding and decoding lose, on rows like trained weights.
    double max_abs_error = 0;
    double max_rel_error = 0;
    /// Empty when lossless.
    std::optional<double> psnr_db;

    [[nodiscard]] bool passed() const {
        return identical_blocks == blocks && decodes_alike && measures_alike && multiplies_alike;
    }
};

/// Whether they have the same bits, except that devices differ in those of a NaN.
[[nodiscard]] bool same_floats(std::span<const float> ours, std::span<const float> expected);

/// Throws Error if the device fails.
[[nodiscard]] SelfTest self_test(Backend& backend, Type type);

} // namespace bitlathe
