// The kernels that work on floats alone. Each row gets a team of 16 threads, which reads 64 adjacent bytes
// at a time.

#include "kernels/cuda/entry.cuh"

namespace bitlathe::BITLATHE_TARGET {

constexpr int team = error_strands;

/// Teams past the end repeat the last row, because their warp needs them for its shuffles.
struct TeamRow {
    std::uint64_t row;
    bool writes;

    BITLATHE_INLINE TeamRow(std::uint64_t first, std::uint64_t rows) {
        const std::uint64_t wanted =
            first + std::uint64_t{blockIdx.x} * rows_per_thread_block + threadIdx.x / team;
        row = wanted < rows ? wanted : rows - 1;
        writes = wanted < rows && own_part<team>() == 0;
    }
};

/// The sum must run in order, so every thread of the team adds every square. Rows are whole blocks.
extern "C" __global__ void __launch_bounds__(team* rows_per_thread_block)
    mean_squares(MeanSquareJob job, std::uint64_t first) {
    const TeamRow at{first, job.rows};
    const float* row = job.weights + at.row * job.row_length;
    float total = 0;
#pragma unroll 2
    for (std::uint64_t start = 0; start < job.row_length; start += team) {
        const float x = row[start + own_part<team>()];
        const float square = select(is_finite(x), x * x, 0.0F);
        BITLATHE_FOR(member, team) {
            total += value_of_part<team>(square, member);
        }
    }
    if (at.writes) {
        job.mean_squares[at.row] = total / static_cast<float>(job.row_length);
    }
}

BITLATHE_INLINE double fold(double strand) {
    BITLATHE_UNROLL
    for (int half = team / 2; half > 0; half /= 2) {
        strand += __shfl_down_sync(0xffffffffU, strand, half, team);
    }
    return strand;
}

BITLATHE_INLINE double fold_largest(float strand) {
    BITLATHE_UNROLL
    for (int half = team / 2; half > 0; half /= 2) {
        strand = at_least(__shfl_down_sync(0xffffffffU, strand, half, team), strand);
    }
    return strand;
}

/// Unless it is told that one thread block to an SM will do, ptxas spills on sm_80 to fit more.
extern "C" __global__ void __launch_bounds__(team* rows_per_thread_block, 1)
    sum_errors(ErrorJob job, std::uint64_t first) {
    const TeamRow at{first, job.rows};
    const float* x = job.source + at.row * job.row_length;
    const float* y = job.decoded + at.row * job.row_length;
    double squared_error = 0;
    double weighted_squared_error = 0;
    double squared_source = 0;
    float max_abs_error = 0;
    float max_rel_error = 0;
    float max_source = 0;
#pragma unroll 4
    for (std::uint64_t column = own_part<team>(); column < job.row_length; column += team) {
        const double source = x[column];
        const double error = y[column] - source;
        squared_error += error * error;
        squared_source += source * source;
        if (job.importance != nullptr) {
            weighted_squared_error += job.importance[column] * (error * error);
        }
        const float magnitude = abs(x[column]);
        const float distance = abs(y[column] - x[column]);
        max_abs_error = at_least(distance, max_abs_error);
        max_rel_error =
            at_least(distance / at_least(magnitude, ErrorSums::smallest_relative_base), max_rel_error);
        max_source = at_least(magnitude, max_source);
    }
    const ErrorSums sums{fold(squared_error),
                         fold(weighted_squared_error),
                         fold(squared_source),
                         fold_largest(max_abs_error),
                         fold_largest(max_rel_error),
                         fold_largest(max_source),
                         job.output_errors == nullptr ? 0 : job.output_errors[at.row] * job.output_unit};
    if (at.writes) {
        job.sums[at.row] = sums;
    }
}

extern "C" __global__ void __launch_bounds__(256) find_non_finite(CheckJob job, std::uint64_t first) {
    const TileSpan span{first, job.count};
    for (unsigned i = threadIdx.x; i < span.count; i += blockDim.x) {
        if (!is_finite(job.weights[span.first + i])) {
            note_fault(job.faults->non_finite, span.first + i);
        }
    }
}

} // namespace bitlathe::BITLATHE_TARGET
