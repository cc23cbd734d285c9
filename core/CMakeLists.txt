pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# A library, so that the tests link the very code that the program runs.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ../bench/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$|/bare/")
add_library(gpurun_core STATIC ${sources})
gpurun_strict(gpurun_core)
target_include_directories(gpurun_core PUBLIC . ../bench)
target_link_libraries(gpurun_core PUBLIC gpurun_abi gpurun_kernels PkgConfig::INIH
                      PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS} m)

# Relative, so that an installed tree can be moved.
file(RELATIVE_PATH plugins ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/gpurun)
set_source_files_properties(plugin/search.c PROPERTIES
                            COMPILE_DEFINITIONS GPURUN_PLUGINS_FROM_PROGRAM="${plugins}")
gpurun_embed(gpurun_core quick_config ../configs/quick.ini)
gpurun_embed(gpurun_core html_style ../bench/report/html/report.css)
gpurun_embed(gpurun_core html_axes_script ../bench/report/html/axes.js)
gpurun_embed(gpurun_core html_plots_script ../bench/report/html/plots.js)

add_executable(gpurun ../bench/cli/main.c)
gpurun_strict(gpurun)
target_link_libraries(gpurun PRIVATE gpurun_core)
set_target_properties(gpurun PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS gpurun)
