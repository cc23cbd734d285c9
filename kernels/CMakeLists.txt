add_library(gpurun_kernels INTERFACE)
target_include_directories(gpurun_kernels INTERFACE .)
