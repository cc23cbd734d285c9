# .ci/package builds the example against an installed tree; here it gets the same header directly.
pkg_check_modules(EXAMPLE_GLES QUIET egl glesv2)
if(EXAMPLE_GLES_FOUND)
    add_library(gpurun::backend ALIAS gpurun_abi)
    add_subdirectory(${PROJECT_SOURCE_DIR}/backends/example plugin)
    gpurun_strict(gpurun-gles)
endif()
gpurun_add_tests()
