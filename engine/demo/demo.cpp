#include "engine/demo/demo.hpp"

#include "engine/gguf/keys.hpp"
#include "engine/gguf/writer.hpp"
#include "engine/imatrix/writer.hpp"
#include "engine/os/folders.hpp"
#include "engine/os/paths.hpp"
#include "engine/plan/mix.hpp"
#include "kernels/cpu/kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

namespace bitlathe {
namespace {

constexpr std::uint32_t head_width = 64;
constexpr std::uint32_t queries_per_key = 4;
constexpr std::uint32_t calibration_chunks = 16;
constexpr std::uint32_t chunk_tokens = 512;

/// The standard fixes the engine's output but not that of its distributions, so these are made by hand.
class Noise {
public:
    explicit Noise(std::uint64_t seed) : bits_(seed) {}

    float uniform(float low, float high) {
        return low + (high - low) * static_cast<float>(bits_() >> 40) * 0x1p-24F;
    }

    /// Bell-shaped, with a deviation of about 1. One value in 64 is scaled by `tail`.
    float heavy_tailed(float tail) {
        const std::uint64_t bits = bits_();
        const auto field = [&](int index) { return static_cast<int>(bits >> 14 * index & 0x3fff); };
        const float bell = static_cast<float>(field(0) + field(1) - field(2) - field(3)) * (1.73F / 0x4000);
        return bits >> 58 == 0 ? tail * bell : bell;
    }

private:
    std::mt19937_64 bits_;
};

/// A few columns are far larger than the rest, as in trained models.
std::vector<float> column_scales(Noise& noise, std::uint64_t columns, float outlier) {
    std::vector<float> scales(columns);
    std::ranges::generate(scales, [&] {
        const bool is_outlier = noise.uniform(0, 1) < 0.02F;
        return noise.uniform(0.6F, 1.4F) * (is_outlier ? outlier : 1);
    });
    return scales;
}

void fill_weights(const TensorInfo& tensor, std::uint64_t seed, std::span<std::byte> data) {
    Noise noise{seed};
    const bool is_norm = tensor.shape.dimensions() == 1;
    const float spread = noise.uniform(0.01F, 0.04F);
    const float tail = noise.uniform(1.5F, 5);
    const std::vector<float> scales = column_scales(noise, tensor.shape.row_length(), noise.uniform(1, 5));

    const cpu::Kernels kernels;
    const std::size_t row_bytes = info(tensor.type).bytes(scales.size());
    std::vector<float> row(scales.size());
    for (; !data.empty(); data = data.subspan(row_bytes)) {
        std::ranges::transform(scales, row.begin(), [&](float scale) {
            return (is_norm ? 1.0F : 0.0F) + spread * scale * noise.heavy_tailed(tail);
        });
        kernels.encode(tensor.type, row, row.size(), {}, data.first(row_bytes));
    }
}

std::vector<TensorInfo> model_tensors(const DemoShape& shape) {
    std::vector<TensorInfo> tensors;
    const auto add = [&](const std::string& name, std::uint64_t columns, std::uint64_t rows) {
        tensors.push_back({name + ".weight", {{columns, rows, 1, 1}}, rows == 1 ? Type::F32 : Type::F16});
    };
    add("token_embd", shape.width, shape.vocabulary);
    add("output_norm", shape.width, 1);
    add("output", shape.width, shape.vocabulary);
    for (std::uint32_t layer = 0; layer < shape.layers; ++layer) {
        const std::string prefix = fmt::format("blk.{}.", layer);
        add(prefix + "attn_norm", shape.width, 1);
        add(prefix + "attn_q", shape.width, shape.width);
        add(prefix + "attn_k", shape.width, shape.width / queries_per_key);
        add(prefix + "attn_v", shape.width, shape.width / queries_per_key);
        add(prefix + "attn_output", shape.width, shape.width);
        add(prefix + "ffn_norm", shape.width, 1);
        add(prefix + "ffn_gate", shape.width, shape.feed_forward);
        add(prefix + "ffn_up", shape.width, shape.feed_forward);
        add(prefix + "ffn_down", shape.feed_forward, shape.width);
    }
    return tensors;
}

Metadata model_metadata(const DemoShape& shape) {
    Metadata metadata;
    metadata.set(keys::architecture, Value::string("llama"));
    metadata.set("general.name", Value::string("Bitlathe demo (random weights)"));
    metadata.set(keys::file_type, Value::u32(info(Mix::F16).number));
    metadata.set("llama.block_count", Value::u32(shape.layers));
    metadata.set("llama.context_length", Value::u32(chunk_tokens));
    metadata.set("llama.embedding_length", Value::u32(shape.width));
    metadata.set("llama.feed_forward_length", Value::u32(shape.feed_forward));
    metadata.set("llama.attention.head_count", Value::u32(shape.width / head_width));
    metadata.set("llama.attention.head_count_kv", Value::u32(shape.width / head_width / queries_per_key));
    metadata.set("llama.attention.layer_norm_rms_epsilon", Value::f32(1e-5F));
    metadata.set("llama.vocab_size", Value::u32(shape.vocabulary));
    metadata.set("tokenizer.ggml.model", Value::string("none"));
    return metadata;
}

void write_demo_imatrix(const std::string& path, const std::vector<TensorInfo>& model) {
    constexpr float tokens = calibration_chunks * chunk_tokens;
    ImatrixOutline outline{{"generated"}, calibration_chunks, chunk_tokens};
    for (const TensorInfo& tensor : model) {
        if (tensor.name.starts_with("blk.") && tensor.shape.dimensions() > 1) {
            outline.entries.push_back({tensor.name, tensor.shape.row_length(), {tokens}});
        }
    }
    write_imatrix(path, Imatrix::Format::gguf, outline, [](std::size_t index, std::span<float> sums) {
        Noise noise{~(2 * index)};
        std::ranges::transform(column_scales(noise, sums.size(), 6), sums.begin(),
                               [](float scale) { return tokens * scale * scale; });
    });
}

} // namespace

DemoFiles write_demo(const std::string& directory, const DemoShape& shape) {
    os::create_directories(directory);
    DemoFiles files{os::path_in(directory, "demo-f16.gguf"), os::path_in(directory, "demo.imatrix.gguf")};

    const std::vector<TensorInfo> tensors = model_tensors(shape);
    gguf::write_file(
        files.model, model_metadata(shape), tensors,
        [&](std::size_t index, std::span<std::byte> data) { fill_weights(tensors[index], index, data); });
    write_demo_imatrix(files.imatrix, tensors);
    return files;
}

} // namespace bitlathe
