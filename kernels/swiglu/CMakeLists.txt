gpurun_portable_kernel(swiglu swiglu.kernel GROUP 64)
gpurun_native_kernels(swiglu FROM cpu.c SCALAR)
