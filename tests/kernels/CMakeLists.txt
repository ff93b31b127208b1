find_package(benchmark REQUIRED)

add_library(bitlathe_reference STATIC reference.cpp)
target_compile_definitions(bitlathe_reference PRIVATE BITLATHE_TOOLS="${BITLATHE_TOOLS}")
target_link_libraries(bitlathe_reference PUBLIC bitlathe_engine ${CMAKE_DL_LIBS})

add_executable(kernel_soak soak.cpp)
target_link_libraries(kernel_soak PRIVATE bitlathe_reference)

add_executable(kernel_bench kernel_bench.cpp)
target_link_libraries(kernel_bench PRIVATE bitlathe_reference benchmark::benchmark)
