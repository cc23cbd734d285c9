# gpurun again, with the example suite and the two lines that docs/development.md says to add.
set(example ${PROJECT_SOURCE_DIR}/docs/example-suite)
set(list ${PROJECT_SOURCE_DIR}/bench/suites/list.inc)
file(CONFIGURE OUTPUT suites/list.inc CONTENT "#include \"${list}\"\nSUITE(reverse)\n")
gpurun_portable_kernel(reverse ${example}/reverse.kernel GROUP 64)
write_catalog(${CMAKE_CURRENT_BINARY_DIR}/catalog_rows.c)

add_executable(gpurun-with-example ${example}/reverse.c ${CMAKE_CURRENT_BINARY_DIR}/catalog_rows.c
               ${PROJECT_SOURCE_DIR}/bench/cli/main.c ${PROJECT_SOURCE_DIR}/bench/suites/registry.c)
gpurun_strict(gpurun-with-example)
target_include_directories(gpurun-with-example PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gpurun-with-example PRIVATE gpurun_cli)
gpurun_add_tests()
