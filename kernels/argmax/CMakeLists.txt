gpurun_portable_kernel(argmax argmax.kernel GROUP 64 SHARED 8*64)
gpurun_native_kernels(argmax FROM cpu.c SCALAR)
