# The kernels that take every format are small, so they share one source, which includes all_formats.hpp.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/matvec")
list(TRANSFORM families REPLACE ".+" "#include <kernels/formats/\\0.hpp>\n" OUTPUT_VARIABLE family_includes)
list(JOIN family_includes "" family_includes)
file(CONFIGURE OUTPUT "${generated}/all_formats.hpp" CONTENT "${family_includes}")
file(CONFIGURE OUTPUT "${generated}/matvec.cu" CONTENT [[
#include "all_formats.hpp"
#include <kernels/matvec/cuda.cuh>
#define FORMAT(name, ...) BITLATHE_MATVEC(name)
#define OPAQUE(...)
#include <kernels/formats.def>
]])

list(APPEND plain_sources formats/dissect.cpp matvec/matvec.cpp)
list(APPEND cpu_sources matvec/cpu.cpp)
list(APPEND cuda_sources "${generated}/matvec.cu")
set_source_files_properties(formats/dissect.cpp matvec/cpu.cpp PROPERTIES INCLUDE_DIRECTORIES "${generated}")
set_source_files_properties(formats/dissect.cpp matvec/matvec.cpp PROPERTIES COMPILE_DEFINITIONS BITLATHE_TARGET=scalar)
