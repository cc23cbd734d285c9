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

# Rows matvec_TYPE_THREADS. A quantised type also has matvec_TYPE_THREADS_dot, for devices with
# instructions for DOT_BYTES. The largest groups are for NVIDIA's GPUs, which all have them.
# A thread has 64 bytes or so in flight, which leaves it within 64 registers.
function(packed_matvec type bits block_units loads)
    string(COMPARE EQUAL ${type} bf16 bfloat)
    set(constants BITS=${bits} BLOCK_UNITS=${block_units} LOADS=${loads} BFLOAT=${bfloat})
    foreach(kind IN LISTS ARGN)
        string(REGEX MATCH "^[0-9]+" threads ${kind})
        set(features "")
        if(kind MATCHES _dot)
            set(features FEATURES int_dot)
        endif()
        math(EXPR resident "1024 / ${threads}")
        gpurun_portable_kernel(matvec_${type}_${kind} matvec_packed.kernel DIALECT 2
            GROUP ${threads} SHARED 48*${threads} ${features}
            CONSTANTS ${constants} RESIDENT_GROUPS=${resident})
    endforeach()
endfunction()

packed_matvec(f32  32 1 4  64 256)
packed_matvec(f16  16 1 4  64 256 512)
packed_matvec(bf16 16 1 4  64 256 512)
packed_matvec(q8_0  8 1 2  64 256 256_dot 512_dot)
packed_matvec(q4_0  4 1 4  64 256 256_dot 512_dot)
packed_matvec(q5_0  5 1 4  64 256 256_dot 512_dot)
packed_matvec(q4_k  4 8 4  64 256 256_dot 512_dot)
packed_matvec(q5_k  5 8 4  64 256 256_dot 512_dot)
packed_matvec(q6_k  6 8 4  64 256 256_dot 512_dot)

gpurun_native_kernels(matvec_f32 matvec_f16 matvec_bf16 matvec_q8_0 matvec_q4_0 matvec_q5_0
                      matvec_q4_k matvec_q5_k matvec_q6_k FROM cpu_packed.c)
target_sources(gpurun_kernels PRIVATE pack.c)
