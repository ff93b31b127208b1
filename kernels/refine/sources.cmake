set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS refine/refiners.def)
file(STRINGS refine/refiners.def refiner_rows REGEX "^REFINER\\(")
foreach(row IN LISTS refiner_rows)
    string(REGEX REPLACE "^REFINER\\((.*)\\)$" "\\1" type "${row}")
    string(APPEND refiners_of_${family_of_${type}} "BITLATHE_${row}\n")
endforeach()

foreach(family IN LISTS families)
    if(refiners_of_${family})
        add_family(refine_${family} kernels/refine/${family}.hpp kernels/cpu/refine_entry.hpp
                   kernels/cuda/refine_entry.cuh "${refiners_of_${family}}")
    endif()
endforeach()
