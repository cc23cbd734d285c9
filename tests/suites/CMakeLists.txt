# Kept out of the program's folder, where every run would find it.
add_library(gpurun-liar MODULE liar.c)
gpurun_strict(gpurun-liar)
target_link_libraries(gpurun-liar PRIVATE gpurun_abi ${CMAKE_DL_LIBS})
target_compile_definitions(gpurun-liar PRIVATE
                           HONEST_PLUGIN="${PROJECT_BINARY_DIR}/libgpurun-cpu.so")

gpurun_add_tests()
