gpurun_portable_kernel(empty empty.kernel)
gpurun_native_kernels(empty FROM cpu.c SCALAR)
