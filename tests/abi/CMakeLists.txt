function(add_plugin name source)
    add_library(abi_${name} MODULE ${source})
    gpurun_strict(abi_${name})
    target_include_directories(abi_${name} PRIVATE ${ARGN})
    set_target_properties(abi_${name} PROPERTIES OUTPUT_NAME gpurun-${name})
endfunction()

# v1/ holds the header as it was first released. Never edit it.
add_plugin(frozen frozen.c v1)
# Compiling the same source against today's header shows that no slot's type has changed.
add_plugin(thawed frozen.c ${PROJECT_SOURCE_DIR}/core/include)
target_compile_options(abi_thawed PRIVATE -Werror=incompatible-pointer-types)

add_plugin(unfit unfit.c v1)
add_plugin(needy unfit.c v1)
add_library(abi_absent SHARED absent.c)
target_link_libraries(abi_needy PRIVATE -Wl,--no-as-needed abi_absent)
set_target_properties(abi_needy PROPERTIES SKIP_BUILD_RPATH ON)

gpurun_add_tests()
