#pragma once

#include "kernels/formats/iq3.hpp"
#include "kernels/refine/grid.hpp"

namespace bitlathe::BITLATHE_TARGET {

template <>
struct Refiner<IQ3_XXS> : ScaledRefiner<GridShape<IQ3_XXS, 10, 0.0F>> {};
template <>
struct Refiner<IQ3_S> : ScaledRefiner<GridShape<IQ3_S, 7, 0.0F>> {};

} // namespace bitlathe::BITLATHE_TARGET
