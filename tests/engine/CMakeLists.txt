file(GLOB sources CONFIGURE_DEPENDS *.cpp)
bitlathe_add_gtest(engine_tests SOURCES ${sources} ../fuzz/properties.cpp LIBRARIES bitlathe_engine)
