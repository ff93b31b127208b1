#pragma once

#include "engine/gguf/keys.hpp"
#include "engine/gguf/writer.hpp"
#include "tests/studio/window_driver.hpp"

#include <QTest>
#include <QWidget>

#include <cstring>
#include <random>
#include <stdexcept>

namespace bitlathe::studio::testing {

/// Names for `layers` layers of llama's seven matrices.
inline std::vector<std::string> layer_names(int layers) {
    std::vector<std::string> names;
    for (int layer = 0; layer < layers; ++layer) {
        for (const char* role :
             {"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"}) {
            names.push_back("blk." + std::to_string(layer) + '.' + role + ".weight");
        }
    }
    return names;
}

/// A model of random matrices, 256 wide, under any names. Those with `zero` in their name hold only zeros.
inline void write_named_model(const QString& path, const std::vector<std::string>& names,
                              std::uint64_t rows = 2, std::uint32_t layers = 2) {
    Metadata metadata;
    metadata.set(keys::architecture, Value::string("llama"));
    metadata.set("llama.block_count", Value::u32(layers));
    metadata.set("tokenizer.ggml.tokens",
                 Value::array(ValueType::string, std::vector(1000, Value::string("word"))));
    std::vector<TensorInfo> tensors;
    tensors.reserve(names.size());
    for (const std::string& name : names) {
        tensors.push_back({name, {{256, rows, 1, 1}}});
    }
    std::minstd_rand random;
    std::normal_distribution<float> normal(0, 0.02F);
    std::vector<float> pool(256 * rows + names.size());
    std::ranges::generate(pool, [&] { return normal(random); });
    gguf::write_file(path.toStdString(), metadata, tensors,
                     [&](std::size_t index, std::span<std::byte> data) {
                         std::memcpy(data.data(), &pool[index], data.size());
                         if (names[index].find("zero") != std::string::npos) {
                             std::ranges::fill(data, std::byte{0});
                         }
                     });
}

/// Stands in for llama-perplexity. A file's KLD is 1000 over its size. While `hold` is beside it, it stops
/// after one chunk of four.
inline constexpr const char* stand_in = R"(#!/bin/sh
model=$2
while [ $# -gt 0 ]; do
    case $1 in --kl-divergence-base) logits=$2 ;; --kl-divergence) compare=1 ;; esac
    shift
done
printf 'computing over 4 chunks, n_ctx=512\n[1]9.5,'
[ -e "$(dirname "$0")/hold" ] && exec sleep 600
[ -z "$compare" ] && echo 'logits in a layout of its own' > "$logits" && exit
printf '\nMean PPL(Q) : 9.5 ± 0.2\nMean PPL(base) : 9.0 ± 0.2\n'
awk "BEGIN { printf \"Mean KLD: %.6f ± 0.00025\n\", 1000 / $(wc -c < "$model") }"
echo 'Same top p: 91.5 ± 0.4 %'
)";

inline void show_at(QWidget& widget, int width, int height) {
    widget.resize(width, height);
    widget.show();
    if (!QTest::qWaitForWindowExposed(&widget)) {
        throw std::runtime_error("the window did not appear");
    }
}

inline void drag(QWidget& widget, const QPoint& from, const QPoint& to,
                 Qt::KeyboardModifiers modifiers = {}) {
    QTest::mousePress(&widget, Qt::LeftButton, modifiers, from);
    QTest::mouseMove(&widget, to);
    QTest::mouseRelease(&widget, Qt::LeftButton, modifiers, to);
}

} // namespace bitlathe::studio::testing
