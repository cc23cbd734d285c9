gpurun_add_tests()
