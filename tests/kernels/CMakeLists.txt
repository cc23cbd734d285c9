gpurun_add_tests()

add_executable(kernels.recipes recipes.c)
target_include_directories(kernels.recipes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kernels.recipes PRIVATE gpurun_core PkgConfig::CMOCKA)
foreach(backend vulkan opencl cuda)
    add_test(NAME kernels.recipes_${backend} COMMAND kernels.recipes ${backend})
    set_tests_properties(kernels.recipes_${backend} PROPERTIES ENVIRONMENT "${test_environment}"
                         SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
