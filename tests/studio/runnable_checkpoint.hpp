#pragma once

#include "engine/gguf/bytes.hpp"
#include "tests/studio/session.hpp"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include <random>

namespace bitlathe::studio::testing {

/// A llama of one layer with a token for each byte, which llama.cpp can run.
inline QString write_checkpoint(const QString& folder) {
    std::mt19937 random(1); // NOLINT(cert-msc32-c, cert-msc51-cpp): the same model every time.
    std::normal_distribution<float> weight(0, 0.06F);
    QJsonObject header;
    std::string data;
    const auto add = [&](const QString& name, const QJsonArray& shape) {
        const auto begin = static_cast<qint64>(data.size());
        for (int index = 0; index < shape[0].toInt() * shape[1].toInt(1); ++index) {
            gguf::append(data, shape.size() == 1 ? 1.0F : weight(random));
        }
        header["model." + name + ".weight"] = QJsonObject{
            {"dtype", "F32"}, {"shape", shape}, {"data_offsets", QJsonArray{begin, qint64(data.size())}}};
    };
    add("embed_tokens", {258, 256});
    for (const char* norm : {"norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"}) {
        add(norm, {256});
    }
    for (const QString part :
         {"self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"}) {
        add("layers.0." + part + "_proj", {256, 256});
    }
    QJsonObject vocabulary{{"th", 256}};
    for (int byte = 0, unprintable = 256; byte < 256; ++byte) {
        const bool is_printable = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        vocabulary[QChar(is_printable ? byte : unprintable++)] = byte;
    }

    QDir().mkpath(folder);
    const QByteArray listing = QJsonDocument(header).toJson();
    std::string shard;
    gguf::append<std::uint64_t>(shard, listing.size());
    write_file(folder + "/model.safetensors",
               QByteArray::fromStdString(shard + listing.toStdString() + data));
    write_file(folder + "/README.md", "---\nlicense: mit\n---\nThe checkpoint's own card.");
    write_file(folder + "/config.json",
               R"({"architectures":["LlamaForCausalLM"],"hidden_size":256,"intermediate_size":256,)"
               R"("vocab_size":258,"num_hidden_layers":1,"num_attention_heads":4,"tie_word_embeddings":true,)"
               R"("max_position_embeddings":8192,"bos_token_id":257,"eos_token_id":257})");
    write_file(
        folder + "/tokenizer.json",
        R"({"pre_tokenizer":{"type":"ByteLevel"},"added_tokens":[{"id":257,"content":"<s>","special":true}],)"
        R"("model":{"type":"BPE","merges":[["t","h"]],"vocab":)" +
            QJsonDocument(vocabulary).toJson() + "}}");
    return folder;
}

} // namespace bitlathe::studio::testing
