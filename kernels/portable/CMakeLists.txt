# A row for each variant of the portable kernels. core/ops/plan_portable*.c choose among them.

gpurun_portable_kernel(empty empty.kernel)

gpurun_portable_kernel(gemm_naive_16 gemm_naive.kernel SIGNATURE bbbvvvv GROUP 16 16)
gpurun_portable_kernel(gemm_naive_8 gemm_naive.kernel SIGNATURE bbbvvvv GROUP 8 8)
gpurun_portable_kernel(gemm_tiled_16 gemm_tiled.kernel SIGNATURE bbbvvvv GROUP 16 16 SHARED 2048)
gpurun_portable_kernel(gemm_tiled_8 gemm_tiled.kernel SIGNATURE bbbvvvv GROUP 8 8 SHARED 512)
gpurun_portable_kernel(matvec_naive matvec_naive.kernel SIGNATURE bbbbvv GROUP 64)

# Rows that end in _w4 move 16 bytes at a time, and those in _w1 take any alignment.
function(tuned_gemm m n k item_m item_n threads resident)
    math(EXPR shared "32 * ((${m} / 4 | 1) + ${n} / 4) * ${k}")
    foreach(width IN LISTS ARGN)
        gpurun_portable_kernel(gemm_${m}x${n}x${k}_w${width} gemm_tuned.kernel
            SIGNATURE bbbvvvvv GROUP ${threads} SHARED ${shared}
            CONSTANTS TILE_M=${m} TILE_N=${n} TILE_K=${k} ITEM_M=${item_m} ITEM_N=${item_n}
                      WIDTH=${width} RESIDENT_GROUPS=${resident})
    endforeach()
endfunction()

#          tile        item  threads  resident  widths
tuned_gemm(128 256  8  8 16  256       1        4)   # large products
tuned_gemm(128 128 16  8  8  256       2        4 1)
tuned_gemm( 64 128 16  8  8  128       3        4 1)
tuned_gemm( 64  64 16  8  8  128       3        4 1)
tuned_gemm( 32  64 32  4  8  256       2        4)   # small ones
tuned_gemm( 16  32 64  4  4  256       3        4 1)
tuned_gemm(  8  64 32  4  4  128       6          1) # few rows
tuned_gemm( 32   8 64  4  4  128       6          1) # few columns
tuned_gemm( 32 128  8  8  4  128       6          1) # short sums
tuned_gemm( 64  64  8  8  8   64       6        4)   # devices with 64 threads and 16 KiB
tuned_gemm( 32  32 16  4  4   64      12        4 1)

function(tuned_matvec threads width loads)
    gpurun_portable_kernel(matvec_${threads}_w${width} matvec_tuned.kernel SIGNATURE bbbbvvvvv
        GROUP ${threads} SHARED 4*${threads} CONSTANTS WIDTH=${width} LOADS=${loads})
endfunction()

tuned_matvec(256 4 2)
tuned_matvec(128 4 2)
tuned_matvec( 64 4 4)
tuned_matvec(256 1 4)
tuned_matvec( 64 1 8)

gpurun_portable_kernel(sum_slabs_256 sum_slabs.kernel SIGNATURE bbvvv GROUP 256 SHARED 1024)
gpurun_portable_kernel(sum_slabs_64 sum_slabs.kernel SIGNATURE bbvvv GROUP 64 SHARED 256)

function(stream name signature inputs scaled)
    gpurun_portable_kernel(stream_${name}_w4 stream.kernel SIGNATURE ${signature} GROUP 64
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=4 LOADS=2)
    gpurun_portable_kernel(stream_${name}_w1 stream.kernel SIGNATURE ${signature} GROUP 64
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=1 LOADS=8)
endfunction()

stream(copy bbvv 1 0)
stream(scale bbvv 1 1)
stream(add bbbvv 2 0)
stream(triad bbbvv 2 1)

function(peak name type lanes)
    gpurun_portable_kernel(peak_${name} peak.kernel ENTRY peak_${name} SIGNATURE bbvvvv GROUP 64
        FEATURES ${ARGN} CONSTANTS TYPE=${type} LANES=${lanes} CHAINS=8 STEPS=64)
endfunction()

peak(f32 0 1)
peak(f64 1 1 f64)
peak(f16 2 2 f16)
peak(i32 3 1)
