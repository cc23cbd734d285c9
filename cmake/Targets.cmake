# Helpers that every folder's targets share.

function(gpurun_strict target)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wvla
                           $<$<BOOL:${GPURUN_WERROR}>:-Werror>)
endfunction()

# Builds the folder NAME as the library gpurun_NAME, on top of those given. Tests link the very code
# that the program runs.
function(gpurun_add_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(gpurun_${name} STATIC ${sources})
    gpurun_strict(gpurun_${name})
    target_include_directories(gpurun_${name} PUBLIC .)
    target_link_libraries(gpurun_${name} PUBLIC ${ARGN})
endfunction()

# Builds libgpurun-NAME.so beside the program, as target gpurun-NAME.
function(gpurun_add_backend name)
    add_library(gpurun-${name} MODULE ${ARGN})
    gpurun_strict(gpurun-${name})
    target_link_libraries(gpurun-${name} PRIVATE gpurun_backend_common)
    set_target_properties(gpurun-${name} PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}${plugin_subfolder})
    add_dependencies(gpurun gpurun-${name})
    install(TARGETS gpurun-${name}
            LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gpurun${plugin_subfolder})
endfunction()

# Builds libgpurun-NAME.so in the folder `optional`, where it runs only when it is named. With no
# sources, it only says that it lacks NEEDS and how to get that.
function(gpurun_add_optional_backend name needs)
    set(sources ${ARGN})
    if(NOT sources)
        set(sources ${PROJECT_SOURCE_DIR}/backends/common/absent/plugin.c)
    endif()
    set(plugin_subfolder /optional)
    gpurun_add_backend(${name} ${sources})
    target_compile_definitions(gpurun-${name} PRIVATE BACKEND="${name}" NEEDS="${needs}")
endfunction()

# Gives TARGET the bytes of FILE as `const char SYMBOL[]`, 16-byte aligned and followed by a NUL,
# and their number as `const uint64_t SYMBOL_bytes`.
function(gpurun_embed target symbol file)
    get_filename_component(file ${file} ABSOLUTE)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.c.in ${source} @ONLY)
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
    target_sources(${target} PRIVATE ${source})
endfunction()

# Adds each folder below this one that has a CMakeLists.txt, except those named.
function(gpurun_add_folders)
    file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        if(NOT folder IN_LIST ARGN)
            add_subdirectory(${folder})
        endif()
    endforeach()
endfunction()
