# Kernels for Vulkan's cooperative matrices. plan.c chooses among them.

# Each tile, MxNxK, is shared by 2 x 2 subgroups.
function(cooperative_gemm type shape lanes)
    foreach(tile IN LISTS ARGN)
        string(REPLACE x ";" sides "${tile}x0")
        list(POP_FRONT sides m n k tag)
        set(code ${tag})
        if(NOT tag)
            set(code 280)
        endif()
        math(EXPR stages "1 + ${code} % 10 / 2")
        set(shared "2 * (${m} * (${k} + 8) + ${k} * (${n} + 8))")
        if(type STREQUAL i8)
            set(shared "(${m} + ${n}) * (${k} + 16)")
        endif()
        vulkan_matrix_kernel(vulkan_gemm_${type}_${tile}_${shape}_${lanes} gemm_subgroups.comp
            ${type} ${shape} ${lanes} 4 "${stages} * ${shared}"
            TILE_M=${m} TILE_N=${n} TILE_K=${k} PARTS_M=2 PARTS_N=2 STAGES=${stages}
            TAG=${tag} LOOP=${code}%10 WINDOW=${code}/10%10 EPI=${code}/100%3)
    endforeach()
endfunction()

#                type  matrix    lanes  tiles
cooperative_gemm(f16   16x16x16  32     128x128x64 128x128x32 64x128x64 64x64x64 32x32x128 # NVIDIA, AMD
   128x128x64x310 128x128x64x180 128x128x64x210 128x128x64x281 128x128x64x181 128x128x64x241 128x128x32x282 64x128x64x281 64x64x64x281
 96x128x64 96x128x64x281 64x64x128 64x64x128x281)
cooperative_gemm(bf16  16x16x16  32     128x128x64 128x128x32 64x128x64 64x64x64 32x32x128
   128x128x64x180 128x128x64x281 96x128x64 64x64x128)
cooperative_gemm(i8    16x16x32  32     128x128x128 128x128x64 64x128x128 64x64x128 32x32x256
   128x128x128x180 128x128x128x281 128x128x128x210 128x128x64x282)
cooperative_gemm(f16   16x16x16  64     128x128x32 64x64x64)                                # AMD
cooperative_gemm(f16    8x16x16  32     32x32x64)                                           # Intel Xe2
cooperative_gemm(f16    8x16x16  16     32x64x32 32x32x64)
cooperative_gemm(f16     8x8x16  32     32x32x32)                                           # Intel Xe
cooperative_gemm(f16     8x8x16  16     32x32x16 32x16x32)
cooperative_gemm(f16     8x8x16   8     32x16x16 16x16x32)
cooperative_gemm(f16      8x8x8   8     16x16x16)                                           # lavapipe
