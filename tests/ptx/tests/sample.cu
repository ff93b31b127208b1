#include "tests/ptx/tests/sample.hpp"

#include <cuda_fp16.h>

using namespace bitlathe::ptx::sample;

/// Each team stores the sum of its digests, XORed with the OR of their low bits, one for each member.
extern "C" __global__ void __launch_bounds__(block_size, 2) digest_teams(Job job) {
    __shared__ uint32_t low_bits[block_size / team_size];
    const unsigned group = blockIdx.x * block_size + threadIdx.x;
    const unsigned member = threadIdx.x % team_size;
    const unsigned team_mask = ((1U << team_size) - 1) << (threadIdx.x % 32 - member);
    uint32_t& team_bits = low_bits[threadIdx.x / team_size];
    if (member == 0) {
        team_bits = 0;
    }
    __syncwarp(team_mask);

    uint32_t sum = digest(reinterpret_cast<const float*>(job.weights), job, group);
    atomicOr(&team_bits, (sum & 1) << member);
    for (unsigned distance = team_size / 2; distance > 0; distance /= 2) {
        sum += __shfl_xor_sync(team_mask, sum, distance, team_size);
    }
    __syncthreads();
    if (member == team_size - 1) {
        reinterpret_cast<uint32_t*>(job.digests)[group / team_size] = sum ^ team_bits;
    }
}

/// Takes every bit pattern of a half to a float and back.
extern "C" __global__ void round_trip_halves(uint32_t* out) {
    const unsigned bits = blockIdx.x * blockDim.x + threadIdx.x;
    out[bits] = __half_as_ushort(__float2half_rn(__half2float(__ushort_as_half(bits))));
}
