gpurun_native_kernels(gemm_naive FROM naive.c SCALAR)
gpurun_native_kernels(gemm_tiled gemm_packed gemm_direct gemm_narrow FROM tiled.c tuned.c narrow.c)
if(GPURUN_SANITIZE)
    # Instrumented, its unrolled loops take a minute to compile. Tests run it against guard pages.
    set_source_files_properties(tuned.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()
