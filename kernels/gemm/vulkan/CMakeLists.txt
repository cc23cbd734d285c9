# Kernels for Vulkan's cooperative matrices. plan.c chooses among them.

# Each tile, MxNxK, is shared by 2 x 2 subgroups. With _ordered, groups don't shuffle their slices.
function(cooperative_gemm type shape lanes)
    foreach(tile IN LISTS ARGN)
        string(REGEX MATCHALL "[0-9]+" sides ${tile})
        list(POP_FRONT sides m n k)
        set(window 8)
        if(tile MATCHES _ordered)
            set(window 1)
        endif()
        set(shared "2 * (${m} * (${k} + 8) + ${k} * (${n} + 8))")
        if(type STREQUAL i8)
            set(shared "(${m} + ${n}) * (${k} + 16)")
        endif()
        vulkan_matrix_kernel(vulkan_gemm_${type}_${tile}_${shape}_${lanes} gemm_subgroups.comp
            ${type} ${shape} ${lanes} 4 "${shared}"
            TILE_M=${m} TILE_N=${n} TILE_K=${k} PARTS_M=2 PARTS_N=2 WINDOW=${window})
    endforeach()
endfunction()

#                type  matrix    lanes  tiles
cooperative_gemm(f16   16x16x16  32     128x128x64 128x128x64_ordered 128x128x32     # NVIDIA, AMD
                                        64x128x64 64x64x64 32x32x128)
cooperative_gemm(bf16  16x16x16  32     128x128x64 128x128x32 64x128x64 64x64x64 32x32x128)
cooperative_gemm(i8    16x16x32  32     128x128x128 128x128x128_ordered 128x128x64   # NVIDIA
                                        64x128x128 64x64x128 32x32x256)
cooperative_gemm(f16   16x16x16  64     128x128x32 64x64x64)                         # AMD
cooperative_gemm(f16    8x16x16  32     32x32x64)                                    # Intel Xe2
cooperative_gemm(f16    8x16x16  16     32x64x32 32x32x64)
cooperative_gemm(f16     8x8x16  32     32x32x32)                                    # Intel Xe
cooperative_gemm(f16     8x8x16  16     32x32x16 32x16x32)
cooperative_gemm(f16     8x8x16   8     32x16x16 16x16x32)
cooperative_gemm(f16      8x8x8   8     16x16x16)                                    # lavapipe
