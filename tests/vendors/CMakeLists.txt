# What `.ci/run spills` needs. No ordinary build makes it.
if(TARGET gpurun_vulkan)
    add_executable(vendors.offers EXCLUDE_FROM_ALL offers.c)
    target_include_directories(vendors.offers PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(vendors.offers PRIVATE gpurun_cli gpurun_vulkan)
    add_dependencies(vendors.offers gpurun-vulkan)
endif()

find_path(LIBDRM_INCLUDE_DIR i915_drm.h PATH_SUFFIXES libdrm)
if(LIBDRM_INCLUDE_DIR)
    add_library(intel_kernel MODULE EXCLUDE_FROM_ALL intel_kernel.c)
    target_include_directories(intel_kernel SYSTEM PRIVATE ${LIBDRM_INCLUDE_DIR})
    target_link_libraries(intel_kernel PRIVATE ${CMAKE_DL_LIBS})
endif()
