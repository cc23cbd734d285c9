# Each fuzz_NAME.c is a libFuzzer target. With -DGPURUN_FUZZ=ON and clang it is built as one; else
# replay.c drives it over its corpus and seeded mutations of that, as a test. A corpus of binary
# files is made by corpus_NAME.py, in the build's folder.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
    get_filename_component(stem ${source} NAME_WE)
    string(REPLACE "fuzz_" "" name ${stem})
    add_executable(fuzz.${name} ${source})
    target_link_libraries(fuzz.${name} PRIVATE gpurun_cli)
    set(corpus ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/corpus_${name}.py)
        set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
        add_custom_command(TARGET fuzz.${name} POST_BUILD VERBATIM
            COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/corpus_${name}.py ${corpus})
    endif()
    if(GPURUN_FUZZ)
        target_link_options(fuzz.${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_sources(fuzz.${name} PRIVATE replay.c)
        add_test(NAME fuzz.${name} COMMAND fuzz.${name} ${corpus})
    endif()
endforeach()
