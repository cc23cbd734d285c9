# A project of its own, for the cross compiler: the CPU's threads, kernels and planner, which link
# nothing but the C library.
cmake_minimum_required(VERSION 3.22)
project(check_candidates LANGUAGES C)

get_filename_component(root ../../.. ABSOLUTE)
set(PROJECT_SOURCE_DIR ${root})
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS -O1)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(GPURUN_WERROR ON)
add_compile_definitions(_GNU_SOURCE GPURUN_VERSION="test")
include(${root}/cmake/Targets.cmake)
# What needs a device or JSON is never called, and goes.
add_compile_options(-ffunction-sections)
add_link_options(-Wl,--gc-sections)

add_library(gpurun_abi INTERFACE)
target_include_directories(gpurun_abi INTERFACE ${root}/core/include)
set(sources base/fault base/memory base/random base/text plugin/traits program/candidates
            program/blocks program/element program/program)
list(TRANSFORM sources REPLACE "(.+)" "${root}/core/\\1.c")
add_library(gpurun_program STATIC ${sources})
target_include_directories(gpurun_program PUBLIC ${root}/core)
target_link_libraries(gpurun_program PUBLIC gpurun_abi)
# The headers name Jansson's types. Its own header serves any processor.
target_compile_options(gpurun_program PUBLIC "SHELL:-idirafter ${JANSSON_INCLUDEDIR}")

foreach(compiler NVCC CLANG GLSLANG)
    set(GPURUN_${compiler} OFF CACHE STRING "")
endforeach()
add_subdirectory(${root}/kernels kernels)

add_executable(check_candidates check_candidates.c check_hierarchy.c check_token.c native_run.c
               ${root}/backends/common/plugin.c
               ${root}/backends/cpu/pool.c ${root}/backends/cpu/processor.c)
gpurun_strict(check_candidates)
target_include_directories(check_candidates PRIVATE ${root}/backends ${root}/tests)
target_link_libraries(check_candidates PRIVATE gpurun_kernels pthread dl m)
