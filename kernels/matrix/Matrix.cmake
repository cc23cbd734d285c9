# Rows of kernels for matrix units. Each has the constant IS_TYPE, for its type of A and B.
set(matrix_folder ${CMAKE_CURRENT_LIST_DIR})

add_executable(link_matrices ${matrix_folder}/link_matrices.c)
gpurun_strict(link_matrices)

# Sets `constants` to the arguments, NAME=ARITHMETIC, worked out.
function(work_out)
    set(constants)
    foreach(constant IN LISTS ARGN)
        string(REGEX MATCH "^([^=]+)=(.*)$" constant "${constant}")
        math(EXPR value "${CMAKE_MATCH_2}")
        list(APPEND constants ${CMAKE_MATCH_1}=${value})
    endforeach()
    set(constants ${constants} PARENT_SCOPE)
endfunction()

# Sets `bytes` to an element's size, and `typed` to the constants that name the type.
macro(describe_type type)
    set(bytes 2)
    if(${type} MATCHES 8)
        set(bytes 1)
    endif()
    set(typed IS_${type}=1 ELEMENT_BYTES=${bytes})
endmacro()

# cuda_matrix_kernel(NAME SOURCE TARGET THREADS [NAME=ARITHMETIC...]): a row for sm_TARGET.
function(cuda_matrix_kernel name source target threads)
    work_out(${ARGN})
    string(REGEX MATCH "[0-9]+" nvcc_major "${nvcc_toolchain}")
    set(nvcc ${GPURUN_NVCC} -x cu -ptx -std=c++14 -arch=compute_${target}
        -Wno-deprecated-gpu-targets)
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

    get_filename_component(entry ${source} NAME_WE)
    get_filename_component(source ${source} ABSOLUTE)
    gpurun_kernel_row(${name} ENTRY ${entry} GROUP ${threads}
                      CONSTANTS ${constants} NEEDS "${needs}")
    set(defines ${constants} GROUP_X=${threads} GROUP_Y=1 GROUP_Z=1)
    list(TRANSFORM defines PREPEND -D)
    set(prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/cuda.cuh)
    file(GLOB headers *.cuh ${matrix_folder}/*.cuh)
    foreach(tool IN LISTS tools)
        set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.${tool}.ptx)
        add_custom_command(OUTPUT ${ptx} DEPENDS ${source} ${headers} ${prelude} ${matrix_folder}/ptx.inc
            COMMAND ${${tool}} ${defines} -I ${PROJECT_SOURCE_DIR}/kernels -include ${prelude}
                    -include ${matrix_folder}/ptx.inc ${source} -o ${ptx} VERBATIM)
        gpurun_kernel_image(${name} ptx:sm_${target} FILE ${ptx} TOOLCHAIN ${${tool}_toolchain})
    endforeach()
endfunction()

# opencl_matrix_kernel(NAME SOURCE THREADS SHARED_BYTES [NAME=ARITHMETIC...]): a row for NVIDIA's
# OpenCL, whose compiler takes inline PTX.
function(opencl_matrix_kernel name source threads shared)
    work_out(${ARGN} IN_OPENCL=1)
    get_filename_component(entry ${source} NAME_WE)
    get_filename_component(source ${source} ABSOLUTE)
    gpurun_kernel_row(${name} ENTRY ${entry} GROUP ${threads} SHARED "${shared}" FEATURES ptx_mma
                      CONSTANTS ${constants})
    add_opencl_image(${name} "${matrix_folder}/ptx.inc;${source}"
                     "${constants};GROUP_X=${threads};GROUP_Y=1;GROUP_Z=1")
endfunction()

# vulkan_matrix_kernel(NAME SOURCE TYPE MxNxK LANES SUBGROUPS SHARED_BYTES [NAME=ARITHMETIC...]):
# a row for devices that have cooperative matrices of that shape on subgroups of LANES threads.
function(vulkan_matrix_kernel name source type shape lanes subgroups shared)
    describe_type(${type})
    string(REPLACE x ";" sides ${shape})
    list(POP_FRONT sides m n k)
    work_out(${ARGN} ${typed} MAT_M=${m} MAT_N=${n} MAT_K=${k} LANES=${lanes})
    string(REGEX REPLACE "^f16:" "" feature ${type}:${shape}/${lanes})
    math(EXPR threads "${subgroups} * ${lanes}")
    get_filename_component(entry ${source} NAME_WE)
    get_filename_component(source ${source} ABSOLUTE)
    gpurun_kernel_row(${name} ENTRY ${entry} GROUP ${threads} SHARED "${shared}" SUBGROUP ${lanes}
                      FEATURES coopmat:${feature} CONSTANTS ${constants} NEEDS glslang)
    if(NOT glslang_usable)
        return()
    endif()
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
    list(TRANSFORM constants PREPEND -D)
    add_custom_command(OUTPUT ${stem}.spv BYPRODUCTS ${stem}.unlinked
        DEPENDS ${source} ${matrix_folder}/matrices.glsl link_matrices
        COMMAND ${GPURUN_GLSLANG} --quiet --target-env vulkan1.1 -I${PROJECT_SOURCE_DIR}/kernels
                ${constants} -DGROUP_X=${threads} ${source} -o ${stem}.unlinked
        COMMAND link_matrices ${stem}.unlinked ${stem}.spv VERBATIM)
    gpurun_kernel_image(${name} spirv FILE ${stem}.spv)
endfunction()
