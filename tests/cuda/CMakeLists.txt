add_library(cuda_test_rig STATIC rig.c)
target_include_directories(cuda_test_rig PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cuda_test_rig PUBLIC gpurun_abi PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
add_dependencies(cuda_test_rig gpurun-cuda)

gpurun_add_tests(cuda_test_rig)
