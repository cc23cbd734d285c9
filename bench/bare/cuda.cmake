gpurun_add_bare(cuda cuda.c)
