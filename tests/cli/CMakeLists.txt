add_library(fault_injector MODULE fault_injector.cpp)
target_link_libraries(fault_injector PRIVATE ${CMAKE_DL_LIBS})
# Fortified headers define the very functions that this library replaces.
target_compile_options(fault_injector PRIVATE -U_FORTIFY_SOURCE)

file(GLOB cli_tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS cli_tests)
    bitlathe_add_pytest(${file} LABEL cli ENVIRONMENT "BITLATHE_FAULT_INJECTOR=$<TARGET_FILE:fault_injector>")
endforeach()
