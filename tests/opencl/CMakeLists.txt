if(TARGET gpurun_opencl)
    gpurun_add_tests(gpurun_opencl)
endif()
