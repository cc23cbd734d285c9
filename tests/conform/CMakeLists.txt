add_library(conform_broken MODULE broken.c broken_batches.c broken_extensions.c)
gpurun_strict(conform_broken)
target_link_libraries(conform_broken PRIVATE gpurun_backend_common)
target_compile_definitions(conform_broken PRIVATE SOUND_PLUGIN="$<TARGET_FILE:gpurun-cpu>")
set_target_properties(conform_broken PROPERTIES OUTPUT_NAME gpurun-broken)

gpurun_add_tests()
