gpurun_add_tests()

add_executable(decode.shapes shapes.c)
target_include_directories(decode.shapes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(decode.shapes PRIVATE gpurun_cli PkgConfig::CMOCKA)
foreach(backend cpu vulkan cuda)
    add_test(NAME decode.shapes_${backend} COMMAND decode.shapes ${backend})
    set_tests_properties(decode.shapes_${backend} PROPERTIES ENVIRONMENT "${test_environment}"
                         SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
