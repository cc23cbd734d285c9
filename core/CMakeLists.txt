pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

gpurun_add_layer(base PkgConfig::JANSSON Threads::Threads m)
gpurun_add_layer(plugin gpurun_base gpurun_abi ${CMAKE_DL_LIBS})
gpurun_add_layer(results gpurun_plugin)
gpurun_add_layer(config gpurun_results PkgConfig::INIH)
gpurun_add_layer(program gpurun_config)
gpurun_add_layer(runner gpurun_program)

# Relative, so that an installed tree can be moved.
file(RELATIVE_PATH plugins ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/gpurun)
set_source_files_properties(plugin/discovery.c PROPERTIES
                            COMPILE_DEFINITIONS GPURUN_PLUGINS_FROM_PROGRAM="${plugins}")
