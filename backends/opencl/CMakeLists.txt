find_path(OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT OPENCL_INCLUDE_DIR)
    message(STATUS "The OpenCL backend is left out: it needs CL/cl.h (opencl-c-headers)")
    return()
endif()

# A library of objects, so that the tests can stand between the plugin and its driver.
add_library(gpurun_opencl OBJECT batch.c blas.c compile.c device.c gate.c kernel.c loader.c
            memory.c parameters.c plugin.c properties.c queue.c timing.c view.c)
gpurun_strict(gpurun_opencl)
gpurun_embed(gpurun_opencl opencl_prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/opencl.cl)
target_include_directories(gpurun_opencl SYSTEM PUBLIC ${OPENCL_INCLUDE_DIR})
target_link_libraries(gpurun_opencl PUBLIC gpurun_backend_common Threads::Threads)

gpurun_add_backend(opencl)
target_link_libraries(gpurun-opencl PRIVATE gpurun_opencl)
