include(GNUInstallDirs)

install(TARGETS bitlathe)
install(PROGRAMS slurm/bitlathe-slurm TYPE BIN)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" "${PROJECT_SOURCE_DIR}/README.md"
        DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/bitlathe")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/bitlathe"
        PATTERN "*.sh" EXCLUDE)

if(BITLATHE_STUDIO)
    install(TARGETS bitlathe-studio)
    install(FILES bitlathe-studio.desktop DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/applications")
    install(FILES "${PROJECT_SOURCE_DIR}/resources/icons/bitlathe.svg"
            DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/icons/hicolor/scalable/apps")
endif()

add_subdirectory(manual)
