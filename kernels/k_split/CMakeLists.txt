gpurun_portable_kernel(sum_slabs_256 sum_slabs.kernel GROUP 256 SHARED 1024)
gpurun_portable_kernel(sum_slabs_64 sum_slabs.kernel GROUP 64 SHARED 256)
gpurun_small_group_kernel(sum_slabs_32 sum_slabs.kernel GROUP 32 SHARED 128)
gpurun_native_kernels(sum_parts FROM cpu.c SCALAR)
