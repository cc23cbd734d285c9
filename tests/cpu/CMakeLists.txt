set(backend ${PROJECT_SOURCE_DIR}/backends/cpu)
add_library(cpu_parts STATIC ${backend}/pool.c ${backend}/processor.c ${backend}/quota.c)
target_link_libraries(cpu_parts PUBLIC gpurun_backend_common Threads::Threads)
gpurun_add_tests(cpu_parts)

add_executable(cpu.recipes recipes/check_recipes.c)
target_link_libraries(cpu.recipes PRIVATE cpu_parts gpurun_core)
foreach(isa avx512 avx2 scalar)
    add_test(NAME cpu.recipes_${isa} COMMAND cpu.recipes ${isa})
    set_tests_properties(cpu.recipes_${isa} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    add_test(NAME cpu.recipes_neon COMMAND cpu.recipes neon)
else()
    add_test(NAME cpu.recipes_neon
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/neon.sh ${CMAKE_COMMAND} ${CMAKE_CURRENT_BINARY_DIR}/neon
                     -G ${CMAKE_GENERATOR} -DJANSSON_INCLUDEDIR=${JANSSON_INCLUDEDIR})
endif()
set_tests_properties(cpu.recipes_neon PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
