# By default those of this machine's GPUs that nvcc and the kernels support. Without any, one is still compiled, so that a
# register spill is noticed.
execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE capabilities ERROR_QUIET)
execute_process(COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" --list-gpu-code OUTPUT_VARIABLE supported)
string(REPLACE "." "" capabilities "${capabilities}")
string(REGEX MATCHALL "[0-9]+" capabilities "${capabilities}")
set(found)
foreach(capability IN LISTS capabilities)
    if(capability GREATER_EQUAL 75 AND supported MATCHES "sm_${capability}\n" AND NOT capability IN_LIST found)
        list(APPEND found ${capability})
    endif()
endforeach()
if(NOT found)
    set(found 90)
endif()
set(BITLATHE_CUDA_ARCHITECTURES "${found}" CACHE STRING
    "GPUs to compile machine code for, such as 75;86;90. The driver compiles the PTX for any other.")
# Turning this on must make the identity tests fail.
option(BITLATHE_CUDA_FMAD "Let nvcc fuse multiplies and adds, which changes the output" OFF)
mark_as_advanced(BITLATHE_CUDA_FMAD)

if(CUDAToolkit_VERSION VERSION_LESS 12.8 AND BITLATHE_CUDA_ARCHITECTURES MATCHES "[0-9][0-9][0-9]")
    message(FATAL_ERROR "sm_100 and later need nvcc 12.8, and this is ${CUDAToolkit_VERSION}")
endif()

list(TRANSFORM BITLATHE_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE machine_code)
list(JOIN machine_code "," machine_code)
set(nvcc_flags
    -std=c++20 -fatbin -arch=compute_75 -code=compute_75,${machine_code} --no-compress
    -fmad=$<IF:$<BOOL:${BITLATHE_CUDA_FMAD}>,true,false> --expt-relaxed-constexpr
    -DBITLATHE_TARGET=gpu "-I${PROJECT_SOURCE_DIR}")
# A spill only costs speed, and depends on the GPU and the toolkit, so it must not stop a user's build.
if(BITLATHE_WERROR)
    list(APPEND nvcc_flags -Xptxas=--warn-on-spills,--warning-as-error -Werror=all-warnings)
else()
    list(APPEND nvcc_flags -Xptxas=--warn-on-spills)
endif()

foreach(source IN LISTS cuda_sources)
    cmake_path(GET source STEM module)
    set(image "${CMAKE_CURRENT_BINARY_DIR}/${module}.fatbin")
    add_custom_command(
        OUTPUT "${image}"
        COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" ${nvcc_flags} -MD -MF "${image}.d" "${source}" -o "${image}"
        DEPENDS "${source}"
        DEPFILE "${image}.d"
        COMMENT "Compiling the CUDA module ${module}"
        VERBATIM)
    list(APPEND images "${image}")
    string(APPEND module_list "MODULE(${module}, \"${image}\")\n")
endforeach()
file(CONFIGURE OUTPUT modules.inc CONTENT "${module_list}")

add_library(bitlathe_cuda_modules STATIC modules.cpp ${images})
set_source_files_properties(modules.cpp PROPERTIES OBJECT_DEPENDS "${images}")
target_include_directories(bitlathe_cuda_modules PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
# For cuda.h alone: the driver is loaded at run time.
target_include_directories(bitlathe_cuda_modules SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
