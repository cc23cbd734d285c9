# What `cmake --install` and CPack give besides the program and the plugins. Every path in an
# installed file is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

set(data ${CMAKE_INSTALL_DATADIR}/gpurun)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/gpurun)
set(pkgconfig ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES core/include/gpurun/backend.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gpurun)
install(DIRECTORY configs DESTINATION ${data})
file(GLOB portable_kernels CONFIGURE_DEPENDS kernels/*/*.kernel)
install(FILES ${portable_kernels} DESTINATION ${data}/kernels/portable)
install(DIRECTORY kernels/preludes DESTINATION ${data}/kernels)
install(DIRECTORY backends/example DESTINATION ${data} OPTIONAL)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES packaging/gpurun.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/gpurun.bash RENAME gpurun
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

set(plugins ${CMAKE_INSTALL_LIBDIR}/gpurun)
configure_package_config_file(packaging/gpurunConfig.cmake.in packaging/gpurunConfig.cmake
                              INSTALL_DESTINATION ${package}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_BINDIR data plugins)
write_basic_package_version_file(packaging/gpurunConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/packaging/gpurunConfig.cmake
              ${PROJECT_BINARY_DIR}/packaging/gpurunConfigVersion.cmake DESTINATION ${package})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig ${prefix_from_pkgconfig})
configure_file(packaging/gpurun.pc.in packaging/gpurun.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/gpurun.pc DESTINATION ${pkgconfig})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU benchmark runner for Vulkan, OpenCL, CUDA and the CPU")
set(CPACK_PACKAGE_DESCRIPTION "Runs the same checked experiments on every API: what each costs, how
near the hardware real work gets, and when offloading pays.")
set(CPACK_PACKAGE_CONTACT "The gpurun maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
# Loaders are opened at run time, so the libraries that are linked are all that it depends on.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, ocl-icd-libopencl1 | libopencl1, libopenblas0")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "mesa-vulkan-drivers, pocl-opencl-icd, libclblast1, glslang-tools, spirv-tools, clang, gcc")
include(CPack)
