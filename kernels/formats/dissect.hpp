#pragma once

#include "kernels/type.hpp"

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace bitlathe {

/// One kind of number that a block stores.
struct BlockField {
    enum class Kind {
        scale,     ///< a real number: `d`, `dmin`, `m`, or NVFP4's `scales`
        sub_scale, ///< an integer for each part: `sub-scales`, `sub-minimums`
        code,      ///< an integer for each weight or small group: `codes`, `grid indices`, `signs`, `shifts`
    };

    std::string_view name;
    Kind kind = Kind::code;
    /// Each belongs to an equal share of the block's weights, in order.
    std::vector<float> values;
};

/// A block taken apart for display. Every vector but `fields` has one entry per weight, and
/// `weights[i] == scales[i] * levels[i] + offsets[i]`. A float type has `weights` alone.
struct DissectedBlock {
    /// Scales first, then sub-scales, then codes.
    std::vector<BlockField> fields;
    /// The signed integer that the weight's code stands for.
    std::vector<int> levels;
    /// The product of the scales that apply to the weight.
    std::vector<float> scales;
    /// 0 for a type without minimums.
    std::vector<float> offsets;
    /// What the decoder gives.
    std::vector<float> weights;
};

/// Takes any bytes. Throws std::invalid_argument unless they are one block of a type with kernels.
[[nodiscard]] DissectedBlock dissect(Type type, std::span<const std::byte> block);

} // namespace bitlathe
