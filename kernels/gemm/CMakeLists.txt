gpurun_portable_kernel(gemm_naive_16 gemm_naive.kernel GROUP 16 16)
gpurun_portable_kernel(gemm_naive_8 gemm_naive.kernel GROUP 8 8)
gpurun_portable_kernel(gemm_tiled_16 gemm_tiled.kernel GROUP 16 16 SHARED 2048)
gpurun_portable_kernel(gemm_tiled_8 gemm_tiled.kernel GROUP 8 8 SHARED 512)

# Rows that end in _w4 move 16 bytes at a time, and those in _w1 take any alignment.
function(tuned_gemm m n k item_m item_n threads resident)
    math(EXPR shared "32 * ((${m} / 4 | 1) + ${n} / 4) * ${k}")
    foreach(width IN LISTS ARGN)
        gpurun_portable_kernel(gemm_${m}x${n}x${k}_w${width} gemm_tuned.kernel
            GROUP ${threads} SHARED ${shared}
            CONSTANTS TILE_M=${m} TILE_N=${n} TILE_K=${k} ITEM_M=${item_m} ITEM_N=${item_n}
                      WIDTH=${width} RESIDENT_GROUPS=${resident} ${lean})
    endforeach()
endfunction()

#          tile        item  threads  resident  widths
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

# For large products, in the form that NVIDIA's compiler of each format makes the most of.
function(balanced_gemm format item_m item_n stash)
    gpurun_portable_kernel(gemm_balanced_${format} gemm_tuned.kernel ENTRY gemm_balanced
        GROUP 256 SHARED 24832
        CONSTANTS TILE_M=128 TILE_N=256 TILE_K=8 ITEM_M=${item_m} ITEM_N=${item_n} WIDTH=4
                  RESIDENT_GROUPS=1 BALANCED=1 STASH=${stash} ${ARGN})
endfunction()

#             format  item   the term after which the next step is staged
balanced_gemm(ptx      8 16  6)
balanced_gemm(spirv   16  8  5 CARRIED=1)
balanced_gemm(source  16  8  0)

# With few sums a thread, for compilers that spill the large tiles above. NVIDIA is not offered them.
set(lean LEAN=1)
tuned_gemm(128  64  8  8  4  256       2        4)
tuned_gemm( 64  32 16  4  4  128       4        4 1)

gpurun_small_group_kernel(gemm_naive_4 gemm_naive.kernel GROUP 4 4)
gpurun_small_group_kernel(gemm_tiled_4 gemm_tiled.kernel GROUP 4 4 SHARED 128)
gpurun_small_group_kernel(gemm_16x32x8_w1 gemm_tuned.kernel GROUP 32 SHARED 3328
    CONSTANTS TILE_M=16 TILE_N=32 TILE_K=8 ITEM_M=4 ITEM_N=4 WIDTH=1 RESIDENT_GROUPS=12)

gpurun_portable_kernel(gemm_pad_rows pad_rows.kernel DIALECT 2 GROUP 128)

gpurun_add_folders()
