set(id org.bitlathe.Studio)
set(share "${CMAKE_INSTALL_DATAROOTDIR}")
install(FILES ${id}.desktop DESTINATION "${share}/applications" COMPONENT studio)
install(FILES ${id}.metainfo.xml DESTINATION "${share}/metainfo" COMPONENT studio)
install(FILES ${id}.xml DESTINATION "${share}/mime/packages" COMPONENT studio)

set(icon "${PROJECT_SOURCE_DIR}/resources/icons/bitlathe.svg")
install(FILES "${icon}" DESTINATION "${share}/icons/hicolor/scalable/apps" RENAME ${id}.svg COMPONENT studio)

# For desktops and software centres that draw no SVG.
find_program(RSVG_CONVERT rsvg-convert)
if(RSVG_CONVERT)
    foreach(size IN ITEMS 48 64 128 256)
        set(picture "${CMAKE_CURRENT_BINARY_DIR}/icon-${size}.png")
        add_custom_command(OUTPUT "${picture}" DEPENDS "${icon}" VERBATIM
                           COMMAND "${RSVG_CONVERT}" --width ${size} --output "${picture}" "${icon}")
        list(APPEND pictures "${picture}")
        install(FILES "${picture}" DESTINATION "${share}/icons/hicolor/${size}x${size}/apps" RENAME ${id}.png
                COMPONENT studio)
    endforeach()
    add_custom_target(icons ALL DEPENDS ${pictures})
endif()
