file(GLOB sources CONFIGURE_DEPENDS *.c)
gpurun_add_backend(cpu ${sources})
target_link_libraries(gpurun-cpu PRIVATE Threads::Threads)
