gpurun_add_tests()

add_executable(decode.candidates candidates.c)
target_include_directories(decode.candidates PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(decode.candidates PRIVATE gpurun_cli PkgConfig::CMOCKA)
foreach(backend cpu vulkan cuda)
    add_test(NAME decode.candidates_${backend} COMMAND decode.candidates ${backend})
    set_tests_properties(decode.candidates_${backend} PROPERTIES ENVIRONMENT "${test_environment}"
                         SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
