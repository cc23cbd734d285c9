gpurun_add_folders()
