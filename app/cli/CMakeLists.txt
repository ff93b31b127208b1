find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(bitlathe ${sources})
target_link_libraries(bitlathe PRIVATE bitlathe_engine CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(bitlathe PRIVATE BITLATHE_VERSION="${PROJECT_VERSION}")
# The engine does the heavy work. This code runs once, and compiles in half the time at this level.
target_compile_options(bitlathe PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Og>)
