#pragma once

#include "engine/gguf/writer.hpp"

#include <algorithm>
#include <array>
#include <vector>

// Files for a model of one tensor, whose every value a test chooses.
namespace bitlathe::testing {

inline void write_one_tensor(const std::string& path, const TensorInfo& tensor,
                             std::span<const std::byte> bytes) {
    Metadata metadata;
    metadata.set("general.architecture", Value::string("llama"));
    metadata.set("llama.block_count", Value::u32(1));
    gguf::write_file(path, metadata, {tensor},
                     [&](std::size_t, std::span<std::byte> data) { std::ranges::copy(bytes, data.begin()); });
}

/// `importance` has a value for each column of each expert.
inline void write_one_importance(const std::string& path, const TensorInfo& tensor,
                                 std::span<const float> importance) {
    Metadata metadata;
    metadata.set("imatrix.datasets", Value::array(ValueType::string, std::array{Value::string("none")}));
    metadata.set("imatrix.chunk_count", Value::u32(1));
    metadata.set("imatrix.chunk_size", Value::u32(1));
    const std::uint64_t experts = tensor.shape.matrices();
    const std::vector<float> counts(experts, 1);
    gguf::write_file(path, metadata,
                     {{tensor.name + ".in_sum2", {{tensor.shape.row_length(), experts, 1, 1}}},
                      {tensor.name + ".counts", {{1, experts, 1, 1}}}},
                     [&](std::size_t index, std::span<std::byte> data) {
                         std::ranges::copy(std::as_bytes(index == 0 ? importance : std::span{counts}),
                                           data.begin());
                     });
}

} // namespace bitlathe::testing
