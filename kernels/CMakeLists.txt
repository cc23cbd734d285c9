# The built-in kernels and their planners. Each folder below adds its rows: see Catalog.cmake.
include(Toolchains.cmake)
include(Catalog.cmake)
include(native/Native.cmake)
include(matrix/Matrix.cmake)

file(GLOB_RECURSE planners CONFIGURE_DEPENDS plan*.c)
add_library(gpurun_kernels STATIC catalog.c operation.c ${planners}
            ${CMAKE_CURRENT_BINARY_DIR}/catalog_rows.c)
gpurun_strict(gpurun_kernels)
target_include_directories(gpurun_kernels PUBLIC .)
target_link_libraries(gpurun_kernels PUBLIC gpurun_program)

gpurun_add_folders()
write_catalog(${CMAKE_CURRENT_BINARY_DIR}/catalog_rows.c)
