# The matrix-vector kernels are small, so those of all formats share one source.
file(CONFIGURE OUTPUT "${all_formats_folder}/matvec.cu" CONTENT [[
#include "all_formats.hpp"
#include <kernels/matvec/cuda.cuh>
#define FORMAT(name, ...) BITLATHE_MATVEC(name)
#define OPAQUE(...)
#include <kernels/formats.def>
]])

list(APPEND plain_sources matvec/matvec.cpp)
list(APPEND cpu_sources matvec/cpu.cpp)
list(APPEND cuda_sources "${all_formats_folder}/matvec.cu")
set_source_files_properties(matvec/cpu.cpp PROPERTIES INCLUDE_DIRECTORIES "${all_formats_folder}")
set_source_files_properties(matvec/matvec.cpp PROPERTIES COMPILE_DEFINITIONS BITLATHE_TARGET=scalar)
