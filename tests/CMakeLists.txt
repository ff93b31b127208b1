find_package(GTest REQUIRED)
include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

# bitlathe_add_gtest(NAME SOURCES file... [LIBRARIES library...])
function(bitlathe_add_gtest name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${arg_SOURCES})
    target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${arg_LIBRARIES})
    target_compile_definitions(${name} PRIVATE BITLATHE_TOOLS="${BITLATHE_TOOLS}")
    # Test code gains nothing from optimisation, and compiles twice as fast without it.
    target_compile_options(${name} PRIVATE -Og)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES LABELS ${name})
endfunction()

add_subdirectory(ptx)
add_subdirectory(kernels)
if(BITLATHE_STUDIO)
    add_subdirectory(studio)
endif()
