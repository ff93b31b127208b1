# Users compile it for their own llama.cpp, so what is installed is its source.
foreach(source app/llama_host/build.sh app/llama_host/main.cpp engine/collect/host_protocol.hpp
               engine/os/posix/helper_process.cpp engine/os/windows/helper_process.cpp engine/os/helper_process.hpp)
    set(place "share/bitlathe/llama-host/${source}")
    configure_file("${PROJECT_SOURCE_DIR}/${source}" "${PROJECT_BINARY_DIR}/${place}" COPYONLY)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/bitlathe/llama-host" DESTINATION share/bitlathe COMPONENT cli
        USE_SOURCE_PERMISSIONS)

set(llama "${BITLATHE_TOOLS}/llama")
if(EXISTS "${llama}/include/llama.h" AND NOT BITLATHE_SANITIZE MATCHES address AND NOT CMAKE_CROSSCOMPILING)
    find_package(Threads REQUIRED)
    add_executable(bitlathe-llama-host main.cpp "${PROJECT_SOURCE_DIR}/engine/os/${system_folder}/helper_process.cpp")
    target_include_directories(bitlathe-llama-host SYSTEM PRIVATE "${llama}/include")
    target_compile_definitions(bitlathe-llama-host PRIVATE BITLATHE_LLAMA_LIBRARIES="${llama}/lib")
    target_link_libraries(bitlathe-llama-host PRIVATE Threads::Threads "${llama}/lib/libllama.so"
                          "${llama}/lib/libggml.so" "${llama}/lib/libggml-base.so")
    target_link_options(bitlathe-llama-host PRIVATE LINKER:--allow-shlib-undefined)
    if(BITLATHE_SANITIZE)
        # The studio's tests need it, but llama.cpp's threads are not ours to check.
        target_compile_options(bitlathe-llama-host PRIVATE -fno-sanitize=all)
        target_link_options(bitlathe-llama-host PRIVATE -fno-sanitize=all)
    endif()
    add_dependencies(bitlathe_engine bitlathe-llama-host)
    if(BITLATHE_TESTS)
        file(CREATE_LINK ../../bin/bitlathe-llama-host "${PROJECT_BINARY_DIR}/tests/bin/bitlathe-llama-host" SYMBOLIC)
    endif()
endif()
