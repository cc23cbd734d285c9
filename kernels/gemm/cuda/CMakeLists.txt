# Kernels for NVIDIA's tensor cores. plan.c chooses among them.

file(GLOB headers CONFIGURE_DEPENDS *.cuh)
set(prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/cuda.cuh)
string(REGEX MATCH "[0-9]+" nvcc_major "${nvcc_toolchain}")

# A row for sm_TARGET with one-dimensional groups. Further arguments are constants, NAME=ARITHMETIC.
function(cuda_kernel name entry target threads)
    set(constants)
    foreach(constant IN LISTS ARGN)
        string(REGEX MATCH "^([^=]+)=(.*)$" constant "${constant}")
        math(EXPR value "${CMAKE_MATCH_2}")
        list(APPEND constants ${CMAKE_MATCH_1}=${value})
    endforeach()
    set(nvcc ${GPURUN_NVCC} -ptx -std=c++14 -arch=compute_${target} -Wno-deprecated-gpu-targets)
    set(clang ${GPURUN_CLANG} ${clang_cuda_flags} --cuda-gpu-arch=sm_${target}
        -Xclang -target-feature -Xclang +ptx70)
    set(tools)
    if(target STREQUAL 90a)
        set(needs "nvcc 12.0 or later")
        if(nvcc_usable AND nvcc_major GREATER_EQUAL 12)
            set(tools nvcc)
        endif()
    else()
        set(needs "clang, or nvcc 11.0 or later")
        if(nvcc_usable AND nvcc_major GREATER_EQUAL 11 AND nvcc_oldest LESS_EQUAL target)
            set(tools nvcc)
        endif()
        if(clang_usable)
            list(APPEND tools clang)
        endif()
    endif()

    gpurun_kernel_row(${name} ENTRY ${entry} GROUP ${threads}
                      CONSTANTS ${constants} NEEDS "${needs}")
    set(defines ${constants} GROUP_X=${threads})
    list(TRANSFORM defines PREPEND -D)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/${entry}.cu)
    foreach(tool IN LISTS tools)
        set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.${tool}.ptx)
        add_custom_command(OUTPUT ${ptx} DEPENDS ${source} ${headers} ${prelude}
            COMMAND ${${tool}} ${defines} -include ${prelude} ${source} -o ${ptx} VERBATIM)
        gpurun_kernel_image(${name} ptx:sm_${target} FILE ${ptx} TOOLCHAIN ${${tool}_toolchain})
    endforeach()
endfunction()

function(wgmma m n cluster stages resident)
    math(EXPR threads "2 * ${m} + 32")
    cuda_kernel(cuda_wgmma_${m}x${n}_c${cluster} gemm_wgmma 90a ${threads}
        TILE_M=${m} TILE_N=${n} TILE_K=64 CLUSTER=${cluster} STAGES=${stages}
        RESIDENT_GROUPS=${resident} "DYNAMIC_SHARED=${stages} * (128 * (${m} + ${n}) + 16) + 256 * ${m}")
endfunction()

#     tile     cluster  stages  resident
wgmma(128 256  2        4       1)
wgmma(128 256  1        4       1)
wgmma(128 192  1        4       1)
wgmma(128 128  1        6       1)
wgmma(128  64  1        8       1)
wgmma( 64 128  2        8       1)
wgmma( 64 128  1        8       1)
wgmma( 64  64  1        6       2)

function(mma target m n k threads stages resident)
    cuda_kernel(cuda_mma_${m}x${n}x${k}_sm${target} gemm_mma ${target} ${threads}
        TILE_M=${m} TILE_N=${n} TILE_K=${k} STAGES=${stages} ASYNC=${target}/80
        RESIDENT_GROUPS=${resident}
        "DYNAMIC_SHARED=2 * ${stages} * (${m} * (${k} + 8) + ${k} * (${n} + 8))")
endfunction()

#   target  tile         threads  stages  resident
mma(80      128 128  32  128      4       2)
mma(80       64  64  64  128      3       3)
mma(80       64  16  64   64      3       6)
mma(75      128 128  32  256      2       1)
mma(75       64  64  64  256      2       2)
mma(75       64  16  64   64      2       6)
mma(75       32  32 128  128      2       4)

cuda_kernel(cuda_pad_rows pad_rows 75 256)
