gpurun_portable_kernel(empty empty.kernel)
gpurun_portable_kernel(stand_in stand_in.kernel)
gpurun_native_kernels(empty FROM cpu.c SCALAR)
