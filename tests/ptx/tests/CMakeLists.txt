# compile_sample(OUTPUT nvcc-option...)
function(compile_sample output)
    add_custom_command(
        OUTPUT ${output}
        COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -std=c++17 -O3 -fmad=false -I "${PROJECT_SOURCE_DIR}" ${ARGN}
                -o ${output} "${CMAKE_CURRENT_SOURCE_DIR}/sample.cu"
        DEPENDS sample.cu sample.hpp
        VERBATIM)
endfunction()

compile_sample(sample.ptx -ptx -arch=compute_75)
compile_sample(sample.fatbin -fatbin -arch=sm_75 --no-compress)
compile_sample(compressed.fatbin -fatbin -arch=compute_75 -Xfatbin=-compress-all)
add_custom_target(stand_in_samples DEPENDS sample.ptx sample.fatbin compressed.fatbin)

bitlathe_add_gtest(stand_in_test
    SOURCES compiled_test.cpp driver_test.cpp faults_test.cpp fixture.cpp instructions_test.cpp threads_test.cpp
    LIBRARIES bitlathe_stand_in_objects ${CMAKE_DL_LIBS})
target_compile_definitions(stand_in_test PRIVATE
    BITLATHE_SAMPLES="${CMAKE_CURRENT_BINARY_DIR}" BITLATHE_STAND_IN="$<TARGET_FILE:bitlathe_stand_in>")
add_dependencies(stand_in_test bitlathe_stand_in stand_in_samples)
