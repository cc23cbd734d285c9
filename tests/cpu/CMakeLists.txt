set(backend ${PROJECT_SOURCE_DIR}/backends/cpu)
add_library(cpu_parts STATIC ${backend}/pool.c ${backend}/processor.c ${backend}/quota.c)
target_link_libraries(cpu_parts PUBLIC gpurun_backend_common Threads::Threads)
gpurun_add_tests(cpu_parts)

add_executable(cpu.candidates candidates/check_candidates.c candidates/check_token.c
               candidates/check_hierarchy.c candidates/native_run.c)
target_include_directories(cpu.candidates PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cpu.candidates PRIVATE cpu_parts gpurun_kernels)
foreach(isa avx512 avx2 scalar)
    add_test(NAME cpu.candidates_${isa} COMMAND cpu.candidates ${isa})
    set_tests_properties(cpu.candidates_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    add_test(NAME cpu.candidates_neon COMMAND cpu.candidates neon)
else()
    add_test(NAME cpu.candidates_neon
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/neon.sh ${CMAKE_COMMAND} ${CMAKE_CURRENT_BINARY_DIR}/neon
                     -G ${CMAKE_GENERATOR} -DJANSSON_INCLUDEDIR=${JANSSON_INCLUDEDIR})
endif()
set_tests_properties(cpu.candidates_neon PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
