target_sources(bitlathe_engine PRIVATE devices.cpp)
