/* Bitlathe's encoders and decoders, under ggml's names, signatures and type numbers. Use this header instead
 * of ggml.h, and link with -lbitlathe-ggml.
 *
 * Every call works on the calling thread with the best instruction set that the processor has, and is safe to
 * make from several threads. Where ggml would abort on a bad argument, these return 0 or do nothing. */

#ifndef BITLATHE_GGML_H
#define BITLATHE_GGML_H

// NOLINTBEGIN(readability-identifier-naming, modernize-use-using): this is C, with ggml's names

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum ggml_type
#ifdef __cplusplus
    : int
#endif
{
    GGML_TYPE_F32 = 0,
    GGML_TYPE_F16 = 1,
    GGML_TYPE_Q4_0 = 2,
    GGML_TYPE_Q4_1 = 3,
    GGML_TYPE_Q5_0 = 6,
    GGML_TYPE_Q5_1 = 7,
    GGML_TYPE_Q8_0 = 8,
    GGML_TYPE_Q2_K = 10,
    GGML_TYPE_Q3_K = 11,
    GGML_TYPE_Q4_K = 12,
    GGML_TYPE_Q5_K = 13,
    GGML_TYPE_Q6_K = 14,
    GGML_TYPE_IQ2_XXS = 16,
    GGML_TYPE_IQ2_XS = 17,
    GGML_TYPE_IQ3_XXS = 18,
    GGML_TYPE_IQ1_S = 19,
    GGML_TYPE_IQ4_NL = 20,
    GGML_TYPE_IQ3_S = 21,
    GGML_TYPE_IQ2_S = 22,
    GGML_TYPE_IQ4_XS = 23,
    GGML_TYPE_IQ1_M = 29,
    GGML_TYPE_BF16 = 30,
    GGML_TYPE_TQ1_0 = 34,
    GGML_TYPE_TQ2_0 = 35,
    GGML_TYPE_MXFP4 = 39,
    GGML_TYPE_NVFP4 = 40,
    GGML_TYPE_Q1_0 = 41,
    GGML_TYPE_Q2_0 = 42
};

typedef uint16_t ggml_fp16_t;
typedef struct {
    uint16_t bits;
} ggml_bf16_t;

/* Encodes `rows` rows, starting at weight `start` of `source`, into the same rows of `blocks`. `start` must
 * be the start of a row. `importance` is null or has one value per column. Returns the bytes written. */
size_t ggml_quantize_chunk(enum ggml_type type, const float* source, void* blocks, int64_t start,
                           int64_t rows, int64_t row_length, const float* importance);

bool ggml_quantize_requires_imatrix(enum ggml_type type);

/* Builds the type's tables now instead of on first use. */
void ggml_quantize_init(enum ggml_type type);

/* Does nothing, since another thread may be using the tables. They are freed with the library. */
void ggml_quantize_free(void);

/* The bytes of a row, which must be whole blocks. */
size_t ggml_row_size(enum ggml_type type, int64_t row_length);

/* These take a number of weights. For blocks, it must fill whole ones. */
void ggml_fp16_to_fp32_row(const ggml_fp16_t* from, float* to, int64_t count);
void ggml_fp32_to_fp16_row(const float* from, ggml_fp16_t* to, int64_t count);
void ggml_bf16_to_fp32_row(const ggml_bf16_t* from, float* to, int64_t count);
void ggml_fp32_to_bf16_row(const float* from, ggml_bf16_t* to, int64_t count);

// clang-format off
#define BITLATHE_BLOCK_TYPES(EACH)                                                                           \
    EACH(q4_0, Q4_0) EACH(q4_1, Q4_1) EACH(q5_0, Q5_0) EACH(q5_1, Q5_1) EACH(q8_0, Q8_0)                     \
    EACH(q2_K, Q2_K) EACH(q3_K, Q3_K) EACH(q4_K, Q4_K) EACH(q5_K, Q5_K) EACH(q6_K, Q6_K)                     \
    EACH(iq1_s, IQ1_S) EACH(iq1_m, IQ1_M) EACH(iq2_xxs, IQ2_XXS) EACH(iq2_xs, IQ2_XS) EACH(iq2_s, IQ2_S)     \
    EACH(iq3_xxs, IQ3_XXS) EACH(iq3_s, IQ3_S) EACH(iq4_nl, IQ4_NL) EACH(iq4_xs, IQ4_XS)                      \
    EACH(tq1_0, TQ1_0) EACH(tq2_0, TQ2_0) EACH(mxfp4, MXFP4) EACH(nvfp4, NVFP4)                              \
    EACH(q1_0, Q1_0) EACH(q2_0, Q2_0)
// clang-format on

/* dequantize_row_q4_0, dequantize_row_q4_K, dequantize_row_iq2_xxs and so on. */
#define BITLATHE_DECLARE_DECODER(name, type)                                                                 \
    void dequantize_row_##name(const void* from, float* to, int64_t count);
BITLATHE_BLOCK_TYPES(BITLATHE_DECLARE_DECODER)
#undef BITLATHE_DECLARE_DECODER

/* Programs call these to set up ggml's tables. They are harmless here: the context is not null, and is empty.
 */
struct ggml_context;
struct ggml_init_params {
    size_t mem_size;
    void* mem_buffer;
    bool no_alloc;
};
struct ggml_context* ggml_init(struct ggml_init_params params);
void ggml_free(struct ggml_context* context);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

// NOLINTEND(readability-identifier-naming, modernize-use-using)

#endif
