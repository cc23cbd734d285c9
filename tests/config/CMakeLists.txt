add_library(config_fixture OBJECT fixture.c)
target_include_directories(config_fixture PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(config_fixture PRIVATE gpurun_config PkgConfig::CMOCKA)
gpurun_add_tests(config_fixture)
