#include "bitlathe-ggml.h"
#include "kernels/cpu/kernels.hpp"
#include "kernels/formats/needs.hpp"

#include <exception>

using namespace bitlathe;

struct ggml_context {}; // NOLINT(readability-identifier-naming)

namespace {

/// So many that their floats would not fit in memory.
constexpr std::int64_t too_many_weights = std::int64_t{1} << 60;

/// Null unless the number names a type and the weights are whole blocks of it.
const TypeInfo* type_for(ggml_type number, std::int64_t weights) {
    const std::optional<Type> type = type_from_number(static_cast<std::uint32_t>(number));
    const bool fits = type && weights >= 0 && weights < too_many_weights &&
                      info(*type).fits(static_cast<std::uint64_t>(weights));
    return fits ? &info(*type) : nullptr;
}

void decode(ggml_type number, const void* from, float* to, std::int64_t count) {
    if (const TypeInfo* type = type_for(number, count); type != nullptr && from != nullptr && to != nullptr) {
        const auto weights = static_cast<std::size_t>(count);
        cpu::Kernels{}.decode(type->type, {static_cast<const std::byte*>(from), type->bytes(weights)},
                              {to, weights});
    }
}

} // namespace

size_t ggml_quantize_chunk(ggml_type type, const float* source, void* blocks, int64_t start, int64_t rows,
                           int64_t row_length, const float* importance) try {
    const TypeInfo* format = type_for(type, row_length);
    if (format == nullptr || !format->has_kernels || source == nullptr || blocks == nullptr ||
        row_length == 0 || rows < 0 || rows > too_many_weights / row_length || start < 0 ||
        start > too_many_weights || start % row_length != 0 ||
        (importance == nullptr && ggml_quantize_requires_imatrix(type))) {
        return 0;
    }
    const auto columns = static_cast<std::size_t>(row_length);
    const std::size_t weights = static_cast<std::size_t>(rows) * columns;
    const std::span output{static_cast<std::byte*>(blocks) + format->bytes(static_cast<std::uint64_t>(start)),
                           format->bytes(weights)};
    cpu::Kernels{}.encode(format->type, {source + start, weights}, columns,
                          {importance, importance == nullptr ? 0 : columns}, output);
    return output.size();
} catch (const std::exception&) {
    return 0;
}

bool ggml_quantize_requires_imatrix(ggml_type type) {
    const TypeInfo* format = type_for(type, 0);
    return format != nullptr && format->importance == ImportanceUse::required;
}

void ggml_quantize_init(ggml_type type) try {
    static_cast<void>(codebook_for(static_cast<Type>(type)));
} catch (const std::exception&) {
    // Out of memory. The first encoding will try again, and can report it.
    return;
}

void ggml_quantize_free() {}

size_t ggml_row_size(ggml_type type, int64_t row_length) {
    const TypeInfo* format = type_for(type, row_length);
    return format == nullptr ? 0 : format->bytes(static_cast<std::uint64_t>(row_length));
}

void ggml_fp16_to_fp32_row(const ggml_fp16_t* from, float* to, int64_t count) {
    decode(GGML_TYPE_F16, from, to, count);
}

void ggml_fp32_to_fp16_row(const float* from, ggml_fp16_t* to, int64_t count) {
    ggml_quantize_chunk(GGML_TYPE_F16, from, to, 0, 1, count, nullptr);
}

void ggml_bf16_to_fp32_row(const ggml_bf16_t* from, float* to, int64_t count) {
    decode(GGML_TYPE_BF16, from, to, count);
}

void ggml_fp32_to_bf16_row(const float* from, ggml_bf16_t* to, int64_t count) {
    ggml_quantize_chunk(GGML_TYPE_BF16, from, to, 0, 1, count, nullptr);
}

#define DEFINE_DECODER(name, type)                                                                           \
    static_assert(static_cast<int>(Type::type) == GGML_TYPE_##type);                                         \
    void dequantize_row_##name(const void* from, float* to, int64_t count) {                                 \
        decode(GGML_TYPE_##type, from, to, count);                                                           \
    }
BITLATHE_BLOCK_TYPES(DEFINE_DECODER)

ggml_context* ggml_init(ggml_init_params /*params*/) {
    static ggml_context context;
    return &context;
}

void ggml_free(ggml_context* /*context*/) {}
