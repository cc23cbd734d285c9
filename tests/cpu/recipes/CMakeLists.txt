# A project of its own, for the cross compiler: the CPU's threads, kernels and planner, which link
# nothing but the C library.
cmake_minimum_required(VERSION 3.22)
project(check_recipes LANGUAGES C)

get_filename_component(root ../../.. ABSOLUTE)
set(PROJECT_SOURCE_DIR ${root})
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS -O1)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(GPURUN_WERROR ON)
add_compile_definitions(_GNU_SOURCE GPURUN_VERSION="test")
include(${root}/cmake/Targets.cmake)
include(${root}/kernels/Catalog.cmake)

add_library(gpurun_abi INTERFACE)
target_include_directories(gpurun_abi INTERFACE ${root}/core/include)
add_library(gpurun_kernels STATIC ${root}/kernels/catalog.c catalog_rows.c)
target_include_directories(gpurun_kernels PUBLIC ${root}/kernels)
target_link_libraries(gpurun_kernels PUBLIC gpurun_abi)
add_subdirectory(${root}/kernels/cpu kernels)
write_catalog(${CMAKE_CURRENT_BINARY_DIR}/catalog_rows.c)

file(GLOB planner CONFIGURE_DEPENDS ${root}/core/ops/plan_native*.c)
add_executable(check_recipes check_recipes.c ${planner} ${root}/backends/common/plugin.c
               ${root}/backends/cpu/pool.c ${root}/backends/cpu/processor.c
               ${root}/core/ops/recipe.c ${root}/core/base/memory.c ${root}/core/base/text.c)
gpurun_strict(check_recipes)
target_include_directories(check_recipes PRIVATE ${root}/core ${root}/backends)
# The planner's headers name Jansson's types. Its header serves any processor.
target_compile_options(check_recipes PRIVATE -idirafter ${JANSSON_INCLUDEDIR})
target_link_libraries(check_recipes PRIVATE gpurun_kernels pthread dl m)
