#pragma once

#include "kernels/type.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bitlathe {

/// What a tensor lost. docs/measurements.md defines the figures; each is absent where it was not measured or
/// is undefined. A copied tensor has an error of exactly 0.
struct TensorReport {
    std::string name;
    Type source_type = Type::F32;
    Type type = Type::F32;
    std::uint64_t bytes = 0;
    std::uint64_t weights = 0;
    /// The figures cover this many weights: fewer than all while the tensor is still running.
    std::uint64_t weights_done = 0;

    std::optional<double> mse;
    std::optional<double> weighted_mse;
    std::optional<double> relative_error;

    std::optional<Type> reference_type;
    /// From a sampled reference, these two are our error scaled by the ratio on the sample.
    std::optional<double> reference_mse;
    std::optional<double> reference_weighted_mse;
    std::optional<double> mse_ratio;
    std::optional<double> weighted_mse_ratio;
    /// From 0 to 1.
    std::optional<double> block_agreement;
    std::uint64_t blocks_compared = 0;

    [[nodiscard]] bool is_complete() const { return weights_done == weights; }
    bool operator==(const TensorReport&) const = default;
};

struct Report {
    /// Such as `cpu:avx512`.
    std::string device;
    std::string mix;
    /// A path, `builtin`, or empty.
    std::string reference;
    bool reference_sampled = false;

    std::string input;
    std::string imatrix;
    std::vector<std::string> outputs;
    std::uint64_t bytes = 0;
    double bits_per_weight = 0;

    /// In the order of Plan::tensors.
    std::vector<TensorReport> tensors;
};

/// The share of the compared blocks that agree with the reference's. Float tensors count only if no quantized
/// one was compared.
[[nodiscard]] std::optional<double> overall_agreement(const Report& report);

/// It holds nothing that varies from run to run, such as times.
[[nodiscard]] std::string to_json(const Report& report);

/// Writes the JSON. The file takes its name only when complete. Throws Error.
void save_report(const Report& report, const std::string& path);

} // namespace bitlathe
