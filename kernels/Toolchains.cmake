# Finds the compilers that turn kernels into SPIR-V and PTX at build time. Each is optional.
# Sets TOOL_usable, and for the PTX compilers TOOL_toolchain ("nvcc 13.0").

find_program(GPURUN_GLSLANG NAMES glslangValidator glslang DOC "Compiles GLSL to SPIR-V; or OFF")
find_program(GPURUN_NVCC nvcc HINTS ENV CUDA_PATH PATH_SUFFIXES bin DOC "Makes PTX; or OFF")
find_program(GPURUN_CLANG clang DOC "Makes PTX without the CUDA toolkit; or OFF")

set(clang_cuda_flags -x cuda --cuda-device-only -nocudainc -nocudalib -std=c++14 -O3 -S
    --cuda-path=${CMAKE_CURRENT_BINARY_DIR}/no-toolkit)

set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.cu)
file(WRITE ${probe} "__attribute__((global)) void probe() {}\n")

# A compiler that is installed may still lack the PTX target, or refuse the host's compiler.
function(try_ptx_compiler tool program)
    execute_process(COMMAND ${program} ${ARGN} ${probe} -o ${probe}.ptx
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
    if(failed)
        message(STATUS "${program} can't make PTX: ${complaint}")
        return()
    endif()
    execute_process(COMMAND ${program} --version OUTPUT_VARIABLE about)
    string(REGEX MATCH "(release|version) ([0-9]+\\.[0-9]+)" about "${about}")
    set(${tool}_toolchain "${tool} ${CMAKE_MATCH_2}" PARENT_SCOPE)
    set(${tool}_usable TRUE PARENT_SCOPE)
endfunction()

if(GPURUN_GLSLANG)
    set(glslang_usable TRUE)
else()
    message(STATUS "Kernels have no SPIR-V: install glslangValidator (glslang-tools)")
endif()

if(GPURUN_NVCC)
    # PTX for the oldest architecture that this nvcc knows runs on every later one.
    execute_process(COMMAND ${GPURUN_NVCC} --list-gpu-arch OUTPUT_VARIABLE known ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+" known "${known}")
    list(SORT known COMPARE NATURAL)
    set(nvcc_oldest 50)
    if(known)
        list(GET known 0 nvcc_oldest)
    endif()
    try_ptx_compiler(nvcc ${GPURUN_NVCC} -ptx -arch=compute_${nvcc_oldest})
endif()
if(GPURUN_CLANG)
    try_ptx_compiler(clang ${GPURUN_CLANG} ${clang_cuda_flags} --cuda-gpu-arch=sm_50)
endif()
if(NOT nvcc_usable AND NOT clang_usable)
    message(STATUS "Kernels have no PTX: install clang, or the CUDA toolkit's nvcc")
endif()
