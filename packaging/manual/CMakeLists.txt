include(GNUInstallDirs)

set(BITLATHE_ZSH_COMPLETIONS_DIR "share/zsh/site-functions" CACHE STRING
    "Where to install zsh's completions, from the prefix")
set(man_pages "${CMAKE_INSTALL_MANDIR}/man1")
set(bash_completions "${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions")

# bitlathe writes these pages from the definitions of the flags.
function(add_generated_page program component)
    if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
        message(STATUS "${program}.1 is left out: a cross-compiled bitlathe cannot be run to write it")
        return()
    endif()
    set(page "${CMAKE_CURRENT_BINARY_DIR}/${program}.1")
    add_custom_command(OUTPUT "${page}" COMMAND bitlathe __man ${program} > ${program}.1 DEPENDS bitlathe VERBATIM)
    add_custom_target(${program}-man-page ALL DEPENDS "${page}")
    install(FILES "${page}" DESTINATION "${man_pages}" COMPONENT ${component})
endfunction()

add_generated_page(bitlathe cli)
foreach(program IN ITEMS bitlathe-slurm bitlathe-ggml-host)
    configure_file(${program}.1.in ${program}.1 @ONLY)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${program}.1" DESTINATION "${man_pages}" COMPONENT cli)
endforeach()

# Each script serves both programs. Only bash finds a script by the program's name.
install(FILES completion.bash DESTINATION "${bash_completions}" RENAME bitlathe COMPONENT cli)
install(FILES completion.zsh DESTINATION "${BITLATHE_ZSH_COMPLETIONS_DIR}" RENAME _bitlathe COMPONENT cli)

if(BITLATHE_STUDIO)
    add_generated_page(bitlathe-studio studio)
    install(FILES completion.bash DESTINATION "${bash_completions}" RENAME bitlathe-studio COMPONENT studio)
endif()
