gpurun_add_tests()

add_executable(kernels.candidates candidates.c)
target_include_directories(kernels.candidates PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kernels.candidates PRIVATE gpurun_cli PkgConfig::CMOCKA)
foreach(backend vulkan opencl cuda)
    add_test(NAME kernels.candidates_${backend} COMMAND kernels.candidates ${backend})
    set_tests_properties(kernels.candidates_${backend} PROPERTIES ENVIRONMENT "${test_environment}"
                         SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
