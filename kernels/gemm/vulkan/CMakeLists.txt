# Kernels for Vulkan's cooperative matrices. plan.c chooses among them.

# Each tile, MxNxK, is shared by 2 x 2 subgroups.
function(cooperative_gemm type shape lanes)
    foreach(tile IN LISTS ARGN)
        string(REPLACE x ";" sides "${tile}x2x2x1x0")
        list(POP_FRONT sides m n k pm pn stages loop)
        set(shared "2 * (${m} * (${k} + 8) + ${k} * (${n} + 8))")
        if(type STREQUAL i8)
            set(shared "(${m} + ${n}) * (${k} + 16)")
        endif()
        vulkan_matrix_kernel(vulkan_gemm_${type}_${tile}_${shape}_${lanes} gemm_subgroups.comp
            ${type} ${shape} ${lanes} "${pm} * ${pn}" "${stages} * ${shared}"
            TILE_M=${m} TILE_N=${n} TILE_K=${k} PARTS_M=${pm} PARTS_N=${pn} STAGES=${stages} LOOP=${loop})
    endforeach()
endfunction()

#                type  matrix    lanes  tiles
cooperative_gemm(f16   16x16x16  32     128x128x64 128x128x32 64x128x64 64x64x64 32x32x128 # NVIDIA, AMD
   128x128x32x2x2x2x1 128x128x32x2x2x2x2 128x128x32x2x2x1x1 128x128x32x2x2x2x3
   128x256x32x2x4x1x0 128x256x32x2x4x1x1 256x128x32x4x2x1x0 256x128x32x4x2x1x1 128x256x16x2x4x2x2
   128x128x32x2x4x2x1 128x128x32x2x4x2x2 192x128x32x4x2x1x1 64x128x32x2x2x2x1 64x64x64x2x2x2x1 64x256x32x1x4x2x1 128x64x32x2x2x2x1)
cooperative_gemm(bf16  16x16x16  32     128x128x64 128x128x32 64x128x64 64x64x64 32x32x128 128x128x32x2x2x2x1)
cooperative_gemm(i8    16x16x32  32     128x128x128 128x128x64 64x128x128 64x64x128 32x32x256
   128x128x64x2x2x2x1 128x128x64x2x2x2x2 128x128x64x2x2x2x3 128x256x64x2x4x1x0 128x256x64x2x4x1x1)
cooperative_gemm(f16   16x16x16  64     128x128x32 64x64x64)                                # AMD
cooperative_gemm(f16    8x16x16  32     32x32x64)                                           # Intel Xe2
cooperative_gemm(f16    8x16x16  16     32x64x32 32x32x64)
cooperative_gemm(f16     8x8x16  32     32x32x32)                                           # Intel Xe
cooperative_gemm(f16     8x8x16  16     32x32x16 32x16x32)
cooperative_gemm(f16     8x8x16   8     32x16x16 16x16x32)
cooperative_gemm(f16      8x8x8   8     16x16x16)                                           # lavapipe
