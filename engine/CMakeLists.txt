find_package(fmt REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

add_library(bitlathe_engine STATIC
    demo/demo.cpp
    gguf/cursor.cpp
    gguf/header_reader.cpp
    gguf/header_writer.cpp
    gguf/metadata.cpp
    gguf/model.cpp
    gguf/tensor.cpp
    gguf/writer.cpp
    imatrix/imatrix.cpp
    measure/reference.cpp
    measure/report.cpp
    measure/tally.cpp
    os/descriptor.cpp
    os/input_file.cpp
    os/output_file.cpp
    os/paths.cpp
    os/process.cpp
    plan/destination.cpp
    plan/findings.cpp
    plan/importance.cpp
    plan/mix.cpp
    plan/mix_rules.cpp
    plan/model_facts.cpp
    plan/names.cpp
    plan/options.cpp
    plan/output_metadata.cpp
    plan/plan.cpp
    plan/rule_file.cpp
    plan/rule_matcher.cpp
    plan/tensor_list.cpp
    plan/types.cpp
    run/division.cpp
    run/piece_processor.cpp
    run/run.cpp
    run/schedule.cpp
    text.cpp)
target_link_libraries(bitlathe_engine
    PUBLIC bitlathe_kernels fmt::fmt Threads::Threads
    PRIVATE nlohmann_json::nlohmann_json PkgConfig::PCRE2)

add_subdirectory(backend)
