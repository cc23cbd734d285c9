# Kernels for NVIDIA's tensor cores, through CUDA and OpenCL. plan.c chooses among them.

function(wgmma types m n cluster stages resident held)
    foreach(type IN LISTS types)
        describe_type(${type})
        math(EXPR threads "2 * ${m} + 32")
        if(held OR (type STREQUAL f8 AND n EQUAL 256)) # they take a whole warpgroup's registers
            set(threads 384)
        endif()
        cuda_matrix_kernel(cuda_wgmma_${type}_${m}x${n}_c${cluster} gemm_wgmma.cu 90a ${threads}
            ${typed} TILE_M=${m} TILE_N=${n} TILE_K=128/${bytes} CLUSTER=${cluster}
            STAGES=${stages} RESIDENT_GROUPS=${resident} HELD=${held}
            "DYNAMIC_SHARED=${stages} * (128 * (${m} + ${n}) + 16) + 256 * ${m}")
    endforeach()
endfunction()

#     types             tile     cluster  stages  resident  held boxes
wgmma("f16;bf16"        128 256  2        4       1         4)
wgmma("f16;bf16"        128 256  1        4       1         4)
wgmma("i8;f8"           128 256  2        4       1         0)
wgmma("i8;f8"           128 256  1        4       1         0)
wgmma("f16;bf16"        128 192  1        4       1         0)
wgmma("f16;bf16;i8;f8"  128 128  1        6       1         0)
wgmma("f16;bf16;i8;f8"  128  64  1        8       1         0)
wgmma("f16"              64 128  2        8       1         0)
wgmma("f16;bf16"         64 128  1        8       1         0)
wgmma("f16;bf16;i8;f8"   64  64  1        6       2         0)

function(async api types m n row_bytes threads stages resident)
    foreach(type IN LISTS types)
        describe_type(${type})
        set(name ${api}_async_${type}_${m}x${n}x${row_bytes})
        math(EXPR shared "${stages} * (${m} + ${n}) * ${row_bytes}")
        set(constants ${typed} TILE_M=${m} TILE_N=${n} TILE_K=${row_bytes}/${bytes}
            STAGES=${stages} RESIDENT_GROUPS=${resident} ${ARGN})
        if(api STREQUAL cuda)
            cuda_matrix_kernel(${name} gemm_async.kernel 80 ${threads} ${constants}
                               DYNAMIC_SHARED=${shared})
        else()
            opencl_matrix_kernel(${name} gemm_async.kernel ${threads} ${shared} ${constants})
        endif()
    endforeach()
endfunction()

# NVIDIA's OpenCL has a little under 48 KiB of shared memory for them.
#     API     types          tile     bytes of k  threads  stages  resident
async(cuda    "f16;bf16;i8"  128 128  128         128      3       2)
async(cuda    "f16;bf16;i8"  128 128   64         128      4       2)
async(cuda    "f16;bf16;i8"   64  64  128         128      3       3)
async(cuda    "f16;bf16;i8"   64  16  128          64      3       6)
async(opencl  "f16;bf16"     128 128   64         128      2       2  AHEAD=8)
async(opencl  "i8"           128 128   64         128      2       2  WINDOW=16)
async(opencl  "f16;bf16;i8"  128  64   64         128      3       3)
async(opencl  "f16;bf16;i8"   64  64  128         128      2       3)
async(opencl  "f16;bf16;i8"   64  16  128          64      3       6)

function(turing m n k threads resident)
    cuda_matrix_kernel(cuda_mma_${m}x${n}x${k} gemm_mma.cu 75 ${threads} IS_f16=1
        TILE_M=${m} TILE_N=${n} TILE_K=${k} STAGES=2 RESIDENT_GROUPS=${resident}
        "DYNAMIC_SHARED=4 * (${m} * (${k} + 8) + ${k} * (${n} + 8))")
endfunction()

#      tile         threads  resident
turing(128 128  32  256      1)
turing( 64  64  64  256      2)
turing( 64  16  64   64      6)
turing( 32  32 128  128      4)
