include(GNUInstallDirs)

add_library(bitlathe-ggml SHARED ggml_api.cpp)
target_link_libraries(bitlathe-ggml PRIVATE bitlathe_kernels)
# The standard library's templates would otherwise be exported too.
target_link_options(bitlathe-ggml PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(bitlathe-ggml PROPERTIES
    SOVERSION 0
    PUBLIC_HEADER bitlathe-ggml.h
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
install(TARGETS bitlathe-ggml)
