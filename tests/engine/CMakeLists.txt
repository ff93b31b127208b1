bitlathe_add_gtest(engine_tests
    SOURCES parsers_test.cpp plan_test.cpp run_test.cpp text_test.cpp workspace.cpp ../fuzz/properties.cpp
    LIBRARIES bitlathe_engine)
