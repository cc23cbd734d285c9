# Builds against an installed gpurun: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(gpurun-gles LANGUAGES C)

if(NOT TARGET gpurun::backend)
    find_package(gpurun 1 REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLES REQUIRED IMPORTED_TARGET egl glesv2)

# The prelude as the bytes of an array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.glsl)
file(READ prelude.glsl prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude ${prelude})
file(CONFIGURE OUTPUT prelude.inc CONTENT "${prelude}\n")

add_library(gpurun-gles MODULE device.c kernel.c plugin.c work.c)
target_include_directories(gpurun-gles PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpurun-gles PRIVATE gpurun::backend PkgConfig::GLES)
set_target_properties(gpurun-gles PROPERTIES C_VISIBILITY_PRESET hidden)
