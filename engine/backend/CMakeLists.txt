target_sources(bitlathe_engine PRIVATE chunk.cpp cpu_backend.cpp devices.cpp samples.cpp)
