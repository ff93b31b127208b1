// The build compiles the formats from generated sources. This file gives the linter all of them at once.

#include "kernels/cpu/entry.hpp"
#include "kernels/formats/floats.hpp"
#include "kernels/formats/fp4.hpp"
#include "kernels/formats/iq1.hpp"
#include "kernels/formats/iq2.hpp"
#include "kernels/formats/iq3.hpp"
#include "kernels/formats/iq4.hpp"
#include "kernels/formats/k_affine.hpp"
#include "kernels/formats/k_symmetric.hpp"
#include "kernels/formats/single_scale.hpp"
#include "kernels/formats/ternary.hpp"

#define FORMAT(name, ...) BITLATHE_KERNELS(name)
#define OPAQUE(...)
#include "kernels/formats.def"
