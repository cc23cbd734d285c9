gpurun_add_layer(report gpurun_runner)
gpurun_add_layer(compare gpurun_report)
gpurun_add_layer(energy gpurun_runner)
gpurun_add_layer(suites gpurun_report gpurun_energy gpurun_kernels)
gpurun_add_layer(conform gpurun_runner gpurun_kernels)
gpurun_add_layer(cli gpurun_compare gpurun_suites gpurun_conform)

gpurun_embed(gpurun_report html_style report/html/report.css)
gpurun_embed(gpurun_report html_axes_script report/html/axes.js)
gpurun_embed(gpurun_report html_plots_script report/html/plots.js)
gpurun_embed(gpurun_cli quick_config ../configs/quick.ini)

# For `gpurun NAME`. Relative, so that an installed tree can be moved.
file(RELATIVE_PATH configs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/gpurun/configs)
set_source_files_properties(cli/named.c PROPERTIES
                            COMPILE_DEFINITIONS GPURUN_CONFIGS_FROM_PROGRAM="${configs}")
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/configs RESULT ignored SYMBOLIC)
endif()

add_executable(gpurun cli/main.c)
gpurun_strict(gpurun)
target_link_libraries(gpurun PRIVATE gpurun_cli)
set_target_properties(gpurun PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS gpurun)

add_executable(replay-search replay/replay.c)
gpurun_strict(replay-search)
target_link_libraries(replay-search PRIVATE gpurun_cli)
