#pragma once

#include "engine/estimate/estimate.hpp"

#include <cstdint>
#include <string>
#include <string_view>

// The model of damage: a tensor adds its sensitivity times its error to the KL divergence.
namespace bitlathe {

/// The error that sensitivities apply to, for one of the tensor's types.
[[nodiscard]] double felt_error(const TensorEstimate& tensor, const TypeEstimate& type);

/// Where a tensor lies. The layers between the first and the last are cut into thirds.
enum class Depth { first, early, middle, late, last, outside };

/// Such as `early`.
[[nodiscard]] std::string_view name(Depth depth);

/// Tensors of one kind at one depth are taken to be equally sensitive.
struct TensorGroup {
    /// The name without its layer and `.weight`, such as `ffn_down_exps`.
    std::string kind;
    Depth depth = Depth::outside;

    auto operator<=>(const TensorGroup&) const = default;
};

/// The sensitivities of a typical model, by role and depth.
class Prior {
public:
    explicit Prior(const Plan& plan);

    [[nodiscard]] std::uint64_t layers() const { return layers_; }
    [[nodiscard]] TensorGroup group_of(std::string_view tensor_name) const;
    [[nodiscard]] double sensitivity(std::string_view tensor_name, const TensorEstimate& estimate) const;

private:
    std::uint64_t layers_ = 1;
};

} // namespace bitlathe
