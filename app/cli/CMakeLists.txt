find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bitlathe ${sources})
target_link_libraries(bitlathe PRIVATE bitlathe_engine CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(bitlathe PRIVATE BITLATHE_VERSION="${PROJECT_VERSION}")
# These are mostly library templates that run once, and are slow to optimise.
set_source_files_properties(inspect.cpp parser.cpp PROPERTIES COMPILE_OPTIONS -Og)
