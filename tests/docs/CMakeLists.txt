file(GLOB docs_tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS docs_tests)
    bitlathe_add_pytest(${file} LABEL docs)
endforeach()
