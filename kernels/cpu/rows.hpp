#pragma once

// The kernels that work on rows of floats, whatever the format. Compiled for each instruction set.

#include "kernels/jobs.hpp"

namespace bitlathe::BITLATHE_TARGET {

void mean_squares(const MeanSquareJob& job);
void sum_errors(const ErrorJob& job);
void find_non_finite(const CheckJob& job);

} // namespace bitlathe::BITLATHE_TARGET
