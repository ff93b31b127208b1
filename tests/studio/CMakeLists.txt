find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)
set(CMAKE_AUTOMOC ON)
add_compile_options(-O0)
add_compile_definitions(
    BITLATHE_PROGRAM="$<TARGET_FILE:bitlathe>"
    BITLATHE_STUDIO_PROGRAM="$<TARGET_FILE:bitlathe-studio>"
    BITLATHE_TOOLS="${BITLATHE_TOOLS}"
    BITLATHE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# What the programs below share: their libraries, one precompiled header, and settings of their own.
add_library(studio_test_support OBJECT isolation.cpp)
target_link_libraries(studio_test_support PUBLIC bitlathe_studio_views Qt6::Test)
target_precompile_headers(studio_test_support PRIVATE ${BITLATHE_WIDGET_HEADERS} <QSignalSpy> <QTest>)

# The tests, and the programs that they start.
add_custom_target(studio_tests DEPENDS bitlathe bitlathe-studio)

# NAME_test.cpp becomes the test studio_NAME_test, and NAME_bench.cpp the program studio_NAME_bench.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp *_bench.cpp)
foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    set(name studio_${stem})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE studio_test_support)
    target_precompile_headers(${name} REUSE_FROM studio_test_support)
    # Otherwise a program gets -fPIE, and cannot use a header that was compiled with -fPIC.
    target_compile_options(${name} PRIVATE -fPIC)
    if(stem MATCHES "_test$")
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES LABELS studio ENVIRONMENT
            "TSAN_OPTIONS=halt_on_error=1 suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan_suppressions.txt")
        add_dependencies(studio_tests ${name})
    endif()
endforeach()
