add_library(gpurun_bare STATIC bare.c)
gpurun_strict(gpurun_bare)

# Builds bench/bare-NAME in the build folder, as target bare-NAME.
function(gpurun_add_bare name)
    add_executable(bare-${name} ${ARGN})
    gpurun_strict(bare-${name})
    target_link_libraries(bare-${name} PRIVATE gpurun_bare ${CMAKE_DL_LIBS})
    set_target_properties(bare-${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endfunction()

# Each API's file finds what it needs, and calls gpurun_add_bare if it is there.
file(GLOB apis CONFIGURE_DEPENDS *.cmake)
foreach(api IN LISTS apis)
    include(${api})
endforeach()
