add_library(bitlathe_kernels STATIC type.cpp)
