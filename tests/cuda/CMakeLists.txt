add_library(cuda_test_fixture STATIC fixture.c)
target_include_directories(cuda_test_fixture PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cuda_test_fixture PUBLIC gpurun_abi PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
add_dependencies(cuda_test_fixture gpurun-cuda)

function(standin name library version)
    add_library(standin_${name} SHARED standin/lib${name}.c)
    target_link_libraries(standin_${name} PUBLIC ${ARGN})
    set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${library} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY standin)
endfunction()

standin(cuda cuda 1)
standin(cublas cublas 13 standin_cuda)
standin(cublasLt cublasLt 13 standin_cuda)
standin(nvml nvidia-ml 1 standin_cuda)

gpurun_add_tests(cuda_test_fixture)
# The other tests must find the real driver.
target_link_libraries(cuda.host PRIVATE standin_cuda)
target_link_libraries(cuda.source PRIVATE standin_cuda)
target_link_libraries(cuda.extensions PRIVATE standin_cublas standin_cublasLt standin_nvml)
