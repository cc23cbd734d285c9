gpurun_portable_kernel(rms_norm_256 rms_norm.kernel GROUP 256 SHARED 4*256+64)
gpurun_portable_kernel(rms_norm_64 rms_norm.kernel GROUP 64 SHARED 4*64+64)
gpurun_native_kernels(rms_norm FROM cpu.c)
