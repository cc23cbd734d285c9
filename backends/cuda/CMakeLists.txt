# Needs no CUDA toolkit: every NVIDIA library is declared here and opened at run time.
gpurun_add_backend(cuda backend.c batch.c blas.c blas_lt.c clang.c command.c compile.c device.c driver.c
                   kernel.c memory.c nvrtc.c parameters.c ptx.c ptx_parameters.c queue.c toolkit.c)
gpurun_embed(gpurun-cuda cuda_clang_builtins clang_builtins.cuh)
gpurun_embed(gpurun-cuda cuda_probe probe.cuh)
gpurun_embed(gpurun-cuda cuda_prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/cuda.cuh)
