# Fails if the objects of one instruction set define a function that other objects could define too. The
# linker keeps any one copy of such a function, and a processor without these instructions would crash in it.
execute_process(COMMAND "${NM}" --defined-only --extern-only ${OBJECTS}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]+" functions "${listing}")
if(NOT functions)
    message(FATAL_ERROR "nm listed no functions")
endif()
list(FILTER functions EXCLUDE REGEX "8bitlathe[0-9]${TARGET}|3hwy[0-9]+N_AVX")
if(functions)
    message(FATAL_ERROR "The ${TARGET} objects define shared functions: ${functions}")
endif()
