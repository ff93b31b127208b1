#pragma once

#include "kernels/cpu/isa.hpp"
#include "kernels/effort.hpp"
#include "kernels/results.hpp"
#include "kernels/type.hpp"

#include <cstddef>
#include <span>

namespace bitlathe::cpu {

struct TargetKernels;

/// The encoders, decoders and error sums of one instruction set. Calls work on the calling thread, may run
/// concurrently, and throw std::invalid_argument if the sizes disagree or the type has no kernels.
class Kernels {
public:
    /// Throws std::invalid_argument if this processor lacks the instruction set.
    explicit Kernels(Isa isa = best_isa());

    [[nodiscard]] Isa isa() const { return isa_; }

    /// Encodes whole rows. `importance` is empty or has one value per column. Quantized blocks come out
    /// finite whatever the input, and the result says where that took a repair. The float types keep
    /// infinities and NaNs, and report them.
    Faults encode(Type type, std::span<const float> weights, std::size_t row_length,
                  std::span<const float> importance, std::span<std::byte> blocks,
                  Effort effort = Effort::exact) const;

    void decode(Type type, std::span<const std::byte> blocks, std::span<float> weights) const;

    /// Writes one ErrorSums per row.
    void sum_errors(std::span<const float> source, std::span<const float> decoded, std::size_t row_length,
                    std::span<const float> importance, std::span<ErrorSums> rows) const;

    /// The index of the first NaN or infinity, or Faults::none.
    [[nodiscard]] std::uint64_t find_non_finite(std::span<const float> weights) const;

private:
    Isa isa_;
    const TargetKernels* target_;
};

} // namespace bitlathe::cpu
