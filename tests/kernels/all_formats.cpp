// The build compiles the formats from generated sources. This file gives the linter all of them at once.

#include "all_formats.hpp"

#include "kernels/cpu/entry.hpp"
#include "kernels/cpu/refine_entry.hpp"
#include "kernels/refine/iq2.hpp"
#include "kernels/refine/iq3.hpp"
#include "kernels/refine/iq4.hpp"
#include "kernels/refine/k_affine.hpp"
#include "kernels/refine/k_symmetric.hpp"
#include "kernels/refine/single_scale.hpp"

#define FORMAT(name, ...) BITLATHE_KERNELS(name)
#define OPAQUE(...)
#include "kernels/formats.def"

#define REFINER(name) BITLATHE_REFINER(name)
#include "kernels/refine/refiners.def"
