if(TARGET gpurun_vulkan)
    gpurun_add_tests(gpurun_vulkan)
endif()
