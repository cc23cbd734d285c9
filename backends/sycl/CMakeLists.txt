set(runtime ${GPURUN_LIBRARIES}/sycl/lib)
file(GLOB dpctl ${runtime}/python3*/site-packages/dpctl)
if(NOT EXISTS "${dpctl}/libDPCTLSyclInterface.so")
    gpurun_add_optional_backend(sycl dpctl)
    return()
endif()

gpurun_add_optional_backend(sycl dpctl device.c kernel.c twin.c work.c)
target_include_directories(gpurun-sycl SYSTEM PRIVATE ${dpctl}/include ${dpctl}/include/syclinterface)
target_link_libraries(gpurun-sycl PRIVATE ${dpctl}/libDPCTLSyclInterface.so)
target_compile_definitions(gpurun-sycl PRIVATE CPU_RUNTIME="${runtime}/libintelocl.so")
gpurun_embed(gpurun-sycl sycl_prelude ${PROJECT_SOURCE_DIR}/kernels/preludes/opencl.cl)
# The runtime is too large to install, so an installed plugin uses it where it lies.
set_target_properties(gpurun-sycl PROPERTIES INSTALL_RPATH ${dpctl})
