#pragma once

#include <cmath>
#include <cstdint>

// A toy quantizer that both nvcc and the host compiler build, so that the host can say what the PTX must
// give. It is written to make nvcc emit calls, local arrays, tables, 64-bit division and divergent loops.

#ifdef __CUDACC__
#define SAMPLE_FUNCTION __device__ __noinline__
#define SAMPLE_TABLE __constant__
#else
#define SAMPLE_FUNCTION inline
#define SAMPLE_TABLE inline constexpr
#endif

namespace bitlathe::ptx::sample {

inline constexpr unsigned group_size = 16;
inline constexpr unsigned team_size = 8;
inline constexpr unsigned block_size = 128;

struct Job {
    uint8_t trials;
    uint64_t weights;
    uint64_t digests; ///< A word for each team.
    float bias;
};

struct Fit {
    float scale;
    double error;
    uint8_t peak;
};

SAMPLE_TABLE float levels[4] = {-1.0F, -0.25F, 0.25F, 1.0F};

SAMPLE_FUNCTION Fit try_scale(const float* weights, float scale) {
    Fit fit{scale, 0, 0};
    for (unsigned i = 0; i < group_size; ++i) {
        const int code = static_cast<int>(fminf(fmaxf(rintf(weights[i] / scale + 1.5F), 0), 3));
        const float miss = weights[i] - scale * levels[code];
        fit.error += miss * miss + weights[fit.peak] * 1e-6F;
        fit.peak = fabsf(weights[i]) > fabsf(weights[fit.peak]) ? static_cast<uint8_t>(i) : fit.peak;
    }
    return fit;
}

SAMPLE_FUNCTION uint32_t digest(const float* source, Job job, unsigned group) {
    float weights[group_size];
    for (unsigned i = 0; i < group_size; ++i) {
        weights[i] = source[group * group_size + i] + job.bias;
    }
    Fit best = try_scale(weights, 1);
    for (unsigned trial = 0; trial < job.trials + group % 5; ++trial) {
        const Fit fit = try_scale(weights, sqrtf(0.1F + static_cast<float>(trial)));
        best = fit.error < best.error ? fit : best;
    }
    const auto fixed = static_cast<int64_t>(best.error * 1e12);
    return static_cast<uint32_t>(fixed / (best.peak + 3) + static_cast<int>(best.scale * 1000));
}

} // namespace bitlathe::ptx::sample
