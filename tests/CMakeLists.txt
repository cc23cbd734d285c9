pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT CMOCKA_FOUND OR NOT Python3_FOUND)
    message(STATUS "Tests are left out: they need cmocka (libcmocka-dev) and Python 3")
    return()
endif()

# LeakSanitizer sometimes misreads a plugin's thread-local storage and crashes, unless it leaves
# __tls_get_addr alone.
set(leaks suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0)
set(test_environment GPURUN_BUILD=${PROJECT_BINARY_DIR} GPURUN_SOURCE=${PROJECT_SOURCE_DIR}
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support PYTHONDONTWRITEBYTECODE=1
    LSAN_OPTIONS=${leaks}:intercept_tls_get_addr=0)

# Registers each test_*.c (cmocka, linked with every layer) and test_*.py (unittest) of the calling
# folder as FOLDER.NAME. Arguments are more libraries for the C tests. Exit status 77 is a skip.
function(gpurun_add_tests)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    file(GLOB files CONFIGURE_DEPENDS test_*.c test_*.py)
    foreach(file IN LISTS files)
        get_filename_component(stem ${file} NAME_WE)
        string(REGEX REPLACE "^test_" "${folder}." name ${stem})
        if(file MATCHES "\\.c$")
            add_executable(${name} ${file})
            target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
            target_link_libraries(${name} PRIVATE ${ARGN} gpurun_cli PkgConfig::CMOCKA)
            add_test(NAME ${name} COMMAND ${name})
        else()
            add_test(NAME ${name} COMMAND Python3::Interpreter ${file} -v)
        endif()
        set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}"
                             SKIP_RETURN_CODE 77 TIMEOUT 600)
    endforeach()
endfunction()

gpurun_add_folders()
