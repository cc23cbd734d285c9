# Kernels for Vulkan's cooperative matrices. plan.c chooses among them.

set(matrices ${CMAKE_CURRENT_SOURCE_DIR}/matrices.glsl)
set(compile ${GPURUN_GLSLANG} --quiet --target-env vulkan1.1)
set(needs "glslang 12.3 or later, which knows GL_KHR_cooperative_matrix")
if(glslang_usable)
    set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.comp)
    file(WRITE ${probe}
         "#version 450\n#extension GL_KHR_cooperative_matrix : require\nvoid main() {}\n")
    execute_process(COMMAND ${compile} ${probe} -o ${probe}.spv
                    RESULT_VARIABLE too_old OUTPUT_QUIET ERROR_QUIET)
    if(too_old)
        message(STATUS "Vulkan's tensor kernels are left out: they need ${needs}")
    endif()
endif()

# A row with one-dimensional groups. Further arguments are those of gpurun_kernel_row.
function(vulkan_kernel name entry threads buildable)
    cmake_parse_arguments(PARSE_ARGV 4 row "" "SHARED;SUBGROUP" "FEATURES;CONSTANTS")
    gpurun_kernel_row(${name} ENTRY ${entry} GROUP ${threads} NEEDS "${needs}" ${ARGN})
    if(NOT buildable)
        return()
    endif()
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/${entry}.comp)
    set(spirv ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv)
    list(TRANSFORM row_CONSTANTS PREPEND -D)
    add_custom_command(OUTPUT ${spirv} DEPENDS ${source} ${matrices}
        COMMAND ${compile} ${row_CONSTANTS} -DGROUP_X=${threads} ${source} -o ${spirv} VERBATIM)
    gpurun_kernel_image(${name} spirv FILE ${spirv})
endfunction()

vulkan_kernel(vulkan_pad_rows pad_rows 128 "${glslang_usable}")

# Rows for devices that list coopmat:SHAPE/LANES. Each tile, MxNxK, is shared by 2 x 2 subgroups.
function(cooperative_gemm shape lanes)
    set(buildable FALSE)
    if(glslang_usable AND NOT too_old)
        set(buildable TRUE)
    endif()
    math(EXPR threads "4 * ${lanes}")
    foreach(tile IN LISTS ARGN)
        string(REPLACE x ";" sides "${shape}x${tile}")
        list(POP_FRONT sides mat_m mat_n mat_k m n k)
        vulkan_kernel(vulkan_gemm_${tile}_${shape}_${lanes} gemm_subgroups ${threads} ${buildable}
            SHARED "2 * (${m} * (${k} + 8) + ${k} * (${n} + 8))"
            SUBGROUP ${lanes} FEATURES coopmat:${shape}/${lanes}
            CONSTANTS TILE_M=${m} TILE_N=${n} TILE_K=${k} PARTS_M=2 PARTS_N=2 LANES=${lanes}
                      MAT_M=${mat_m} MAT_N=${mat_n} MAT_K=${mat_k})
    endforeach()
endfunction()

#                matrix    lanes  tiles
cooperative_gemm(16x16x16  32     128x128x64 128x128x32 64x128x64 64x64x64 32x32x128) # NVIDIA, AMD
cooperative_gemm(16x16x16  64     128x128x32 64x64x64)                                # AMD
cooperative_gemm( 8x16x16  32     32x32x64)                                           # Intel Xe2
cooperative_gemm( 8x16x16  16     32x64x32 32x32x64)
cooperative_gemm(  8x8x16  32     32x32x32)                                           # Intel Xe
cooperative_gemm(  8x8x16  16     32x32x16 32x16x32)
cooperative_gemm(  8x8x16   8     32x16x16 16x16x32)
cooperative_gemm(   8x8x8   8     16x16x16)                                           # lavapipe
