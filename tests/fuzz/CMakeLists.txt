# The libFuzzer targets, which need Clang. run.py builds and runs them.

# Only the parsers and the planner are compiled, which spares instrumenting the kernels.
get_target_property(sources bitlathe_engine SOURCES)
list(FILTER sources INCLUDE REGEX "^(text|gguf/|imatrix/|os/|plan/|measure/reference\\.cpp)")
list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/engine/")

add_library(fuzzed_engine STATIC ${sources} "${PROJECT_SOURCE_DIR}/kernels/type.cpp" properties.cpp)
target_compile_options(fuzzed_engine PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(fuzzed_engine PUBLIC fmt::fmt PRIVATE PkgConfig::PCRE2)

foreach(parser IN ITEMS gguf imatrix rules)
    add_executable(fuzz_${parser} entry.cpp)
    target_compile_definitions(fuzz_${parser} PRIVATE BITLATHE_FUZZ_CHECK=check_${parser})
    target_link_libraries(fuzz_${parser} PRIVATE fuzzed_engine)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
endforeach()
