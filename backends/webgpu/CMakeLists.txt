file(GLOB resources ${GPURUN_LIBRARIES}/webgpu/lib/python3*/site-packages/wgpu/resources)
set(library libwgpu_native-release.so)
if(NOT EXISTS "${resources}/${library}")
    gpurun_add_optional_backend(webgpu wgpu-native)
    return()
endif()

# It has no soname, so it is linked by its file's name and not by its path.
add_library(wgpu_native INTERFACE)
target_include_directories(wgpu_native SYSTEM INTERFACE ${resources})
target_link_directories(wgpu_native INTERFACE ${resources})
target_link_libraries(wgpu_native INTERFACE -l:${library})

gpurun_add_optional_backend(webgpu wgpu-native batch.c device.c kernel.c memory.c queue.c spirv.c
                            wgsl.c wgsl_kernel.c)
target_link_libraries(gpurun-webgpu PRIVATE wgpu_native)
gpurun_embed(gpurun-webgpu webgpu_prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/vulkan.glsl)
gpurun_embed(gpurun-webgpu webgpu_bytes_kernel bytes.wgsl)
set_target_properties(gpurun-webgpu PROPERTIES INSTALL_RPATH $ORIGIN)
install(FILES ${resources}/${library} DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpurun/optional)
