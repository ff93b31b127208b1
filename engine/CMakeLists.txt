find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

add_library(bitlathe_engine STATIC)
target_link_libraries(bitlathe_engine PUBLIC bitlathe_kernels fmt::fmt Threads::Threads)

add_subdirectory(backend)
