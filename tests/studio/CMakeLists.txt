find_package(Qt6 6.4 REQUIRED COMPONENTS Test Widgets)
set(CMAKE_AUTOMOC ON)

# bitlathe_add_qtest(NAME LIBRARY) builds NAME.cpp as studio_NAME.
function(bitlathe_add_qtest name library)
    add_executable(studio_${name} ${name}.cpp)
    target_link_libraries(studio_${name} PRIVATE ${library} Qt6::Test)
    target_compile_options(studio_${name} PRIVATE -O0)
    add_test(NAME studio_${name} COMMAND studio_${name})
    set_tests_properties(studio_${name} PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen LABELS studio)
endfunction()

bitlathe_add_qtest(models_test bitlathe_studio_models)
bitlathe_add_qtest(chart_test bitlathe_studio_views)
bitlathe_add_qtest(window_test bitlathe_studio_views)

add_dependencies(studio_window_test bitlathe bitlathe-studio)
target_compile_definitions(studio_window_test PRIVATE
    BITLATHE_PROGRAM="$<TARGET_FILE:bitlathe>"
    BITLATHE_STUDIO_PROGRAM="$<TARGET_FILE:bitlathe-studio>")
