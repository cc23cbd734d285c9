add_library(gpurun-metered MODULE metered.c)
gpurun_strict(gpurun-metered)
target_link_libraries(gpurun-metered PRIVATE gpurun_abi ${CMAKE_DL_LIBS})
target_compile_definitions(gpurun-metered PRIVATE _GNU_SOURCE
                           CPU_PLUGIN="${PROJECT_BINARY_DIR}/libgpurun-cpu.so")

gpurun_add_tests()
