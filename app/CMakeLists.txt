add_subdirectory(cli)
if(BITLATHE_STUDIO)
    add_subdirectory(studio)
endif()
# The programs.
add_subdirectory(library)
