# What stands in for the backend in a build that lacks its library.
add_library(gpurun-unfetched MODULE ${PROJECT_SOURCE_DIR}/backends/common/absent/plugin.c)
target_link_libraries(gpurun-unfetched PRIVATE gpurun_backend_common)
target_compile_definitions(gpurun-unfetched PRIVATE BACKEND="unfetched" NEEDS="its library")
gpurun_add_tests()
