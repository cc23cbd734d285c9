gpurun_portable_kernel(matvec_naive matvec_naive.kernel GROUP 64)
gpurun_small_group_kernel(matvec_naive_32 matvec_naive.kernel GROUP 32)

function(tuned_matvec threads width loads)
    gpurun_portable_kernel(matvec_${threads}_w${width} matvec_tuned.kernel
        GROUP ${threads} SHARED 4*${threads} CONSTANTS WIDTH=${width} LOADS=${loads})
endfunction()

tuned_matvec(256 4 2)
tuned_matvec(128 4 2)
tuned_matvec( 64 4 4)
tuned_matvec(256 1 4)
tuned_matvec( 64 1 8)
gpurun_small_group_kernel(matvec_32_w1 matvec_tuned.kernel GROUP 32 SHARED 128 CONSTANTS WIDTH=1 LOADS=8)

gpurun_native_kernels(matvec_naive FROM cpu_naive.c SCALAR)
gpurun_native_kernels(matvec FROM cpu.c)
