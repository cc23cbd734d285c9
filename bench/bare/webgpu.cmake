if(TARGET wgpu_native)
    gpurun_add_bare(webgpu webgpu.c)
    target_link_libraries(bare-webgpu PRIVATE wgpu_native)
endif()
