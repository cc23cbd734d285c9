find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h DOC "The folder that holds Vulkan's headers")
set(header_version 0)
if(VULKAN_INCLUDE_DIR)
    file(STRINGS ${VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h line
         REGEX "^#define VK_HEADER_VERSION [0-9]+")
    string(REGEX MATCH "[0-9]+" header_version "${line}")
endif()
if(header_version LESS 216)
    message(STATUS "The vulkan backend is left out: it needs Vulkan's headers, 1.3.216 or newer "
                   "(libvulkan-dev)")
    return()
endif()

# A library, so that the tests can reach what a software device never shows.
add_library(gpurun_vulkan STATIC adapter.c api.c batch.c descriptors.c device.c feature_set.c
            glsl.c kernel.c memory.c queue.c record.c region.c schedule.c staging.c
            statistics.c timing.c)
gpurun_strict(gpurun_vulkan)
gpurun_embed(gpurun_vulkan vulkan_prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/vulkan.glsl)
target_include_directories(gpurun_vulkan SYSTEM PUBLIC ${VULKAN_INCLUDE_DIR})
target_link_libraries(gpurun_vulkan PUBLIC gpurun_backend_common)

gpurun_add_backend(vulkan backend.c)
target_link_libraries(gpurun-vulkan PRIVATE gpurun_vulkan)
