#pragma once

// IQ2_S has the largest grid, and so the fewest trials.

#include "kernels/formats/iq2.hpp"
#include "kernels/refine/grid.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <>
struct Refiner<IQ2_XXS> : ScaledRefiner<GridShape<IQ2_XXS, 10, 1.5F>> {};
template <>
struct Refiner<IQ2_XS> : ScaledRefiner<GridShape<IQ2_XS, 8, 1.5F>> {};
template <>
struct Refiner<IQ2_S> : ScaledRefiner<GridShape<IQ2_S, 6, 1.5F>> {};

} // namespace bitlathe::BITLATHE_TARGET
