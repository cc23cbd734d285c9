# Kernels for NVIDIA's tensor cores, through CUDA and OpenCL. plan.c chooses among them.

function(wgmma types m n cluster stages resident)
    foreach(type IN LISTS types)
        describe_type(${type})
        math(EXPR threads "2 * ${m} + 32")
        if((type STREQUAL f8 AND n EQUAL 256) OR ("${ARGN}" MATCHES HELD AND n GREATER 128)) # takes the registers of a whole warpgroup
            set(threads 384)
        endif()
        string(MAKE_C_IDENTIFIER "_s${stages}${ARGN}" x)
        cuda_matrix_kernel(cuda_wgmma_${type}_${m}x${n}_c${cluster}${x} gemm_wgmma.cu 90a ${threads}
            ${typed} TILE_M=${m} TILE_N=${n} TILE_K=128/${bytes} CLUSTER=${cluster} STAGES=${stages}
            RESIDENT_GROUPS=${resident} ${ARGN}
            "DYNAMIC_SHARED=${stages} * (128 * (${m} + ${n}) + 16) + 256 * ${m}")
    endforeach()
endfunction()

#     types             tile     cluster  stages  resident
wgmma("f16;bf16;i8;f8"  128 256  2        4       1)
wgmma("f16;bf16;i8;f8"  128 256  1        4       1)
wgmma("f16;bf16"        128 192  1        4       1)
wgmma("f16;bf16;i8;f8"  128 128  1        6       1)
wgmma("f16;bf16"        128  64  1        8       1)
wgmma("f16"              64 128  2        8       1)
wgmma("f16;bf16"         64 128  1        8       1)
wgmma("f16;bf16;i8;f8"   64  64  1        6       2)
wgmma("f16"  128 192  2        4       1)
wgmma("f16"  64 256  2        5       1)
wgmma("f16;f8"  128 128  2        6       1)
wgmma("f16;i8;f8"  128 256  2        4       1 EVICT=1)
wgmma("f16;i8"  128 256  2        4       1 HELD=4)
wgmma("f16;i8"  128 256  2        4       1 HELD=4 EVICT=1)
wgmma("f16"  128 256  2        4       1 HELD=5 EVICT=1)
wgmma("f16"  128 256  2        4       1 HELD=4 EVICT=1 BAND_ROWS=1024)
wgmma("f16"  128 256  2        4       1 HELD=4 EVICT=1 SNAKE=1)
wgmma("f16"  128 192  2        4       1 HELD=4)
wgmma("f16"  128 128  2        6       1 HELD=2)

function(async api types m n row_bytes parts_m threads stages resident)
    foreach(type IN LISTS types)
        describe_type(${type})
        string(MAKE_C_IDENTIFIER "_s${stages}_t${threads}${ARGN}" x)
        set(name ${api}_async_${type}_${m}x${n}x${row_bytes}${x})
        math(EXPR shared "${stages} * (${m} + ${n}) * ${row_bytes}")
        set(constants ${typed} TILE_M=${m} TILE_N=${n} TILE_K=${row_bytes}/${bytes}
            PARTS_M=${parts_m} STAGES=${stages} RESIDENT_GROUPS=${resident} ${ARGN})
        if(api STREQUAL cuda)
            cuda_matrix_kernel(${name} gemm_async.kernel 80 ${threads} ${constants}
                               DYNAMIC_SHARED=${shared})
        else()
            opencl_matrix_kernel(${name} gemm_async.kernel ${threads} ${shared} ${constants})
        endif()
    endforeach()
endfunction()

#     API     types          tile     bytes of k  parts down  threads  stages  resident
async(cuda    "f16;bf16;i8"  128 128   64         2           128      4       2)
async(cuda    "f16;bf16;i8"   64  64  128         2           128      3       3)
async(cuda    "f16"           64  16  128         2            64      3       6)
async(cuda    "f16"  128 256   128         2           256      3       1)
async(cuda    "f16"  128 128   128         2           128      3       2)
async(cuda    "f16"  128 128   64         2           128      3       2)
async(opencl  "f16;bf16;i8"  128 128   64         2           128      3       2)
async(opencl  "f16;bf16;i8"  128 128   64         2           128      2       2)
async(opencl  "f16;i8"  128 128   64         2           128      3       2 IN_ASM=49152)
async(opencl  "f16;i8"  128 128   64         2           128      2       2 IN_ASM=32768)
async(opencl  "f16;i8"  128 128   64         2           128      3       2 IN_ASM=49152 REFETCH=1)
async(opencl  "f16;i8"  128 128   64         2           256      3       2 IN_ASM=49152)
async(opencl  "f16;i8"  128 256   64         2           256      2       1 IN_ASM=49152)
async(opencl  "f16;i8"  256 128   64         4           256      2       1 IN_ASM=49152)
async(opencl  "f16;i8"   96 128   64         2           128      3       2)
async(opencl  "f16;i8"  192 128   64         4           256      2       1)
async(opencl  "f16;i8"  128 128   64         2           256      2       2)
async(opencl  "f16;bf16;i8"  128  64   64         2           128      3       3)
async(opencl  "f16;bf16;i8"   64 128  128         2           128      2       3)
async(opencl  "f16;bf16;i8"   64  64  128         2           128      2       3)
async(opencl  "f16;bf16;i8"   64  64  128         2           128      3       3)
async(opencl  "f16;bf16;i8"   64  16  128         2            64      3       6)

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
