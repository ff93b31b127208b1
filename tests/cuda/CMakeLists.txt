if(TARGET bitlathe_stand_in AND TARGET bitlathe_cuda_modules)
    set(stand_in "BITLATHE_STAND_IN_LIBRARY=$<TARGET_FILE:bitlathe_stand_in>")
else()
    set(stand_in "BITLATHE_STAND_IN_LIBRARY=")
endif()

foreach(file test_commands.py test_failures.py test_identity.py)
    bitlathe_add_pytest(${file} LABEL cuda ENVIRONMENT "${stand_in}")
endforeach()
