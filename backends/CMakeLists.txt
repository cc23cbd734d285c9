add_subdirectory(common)
# The example builds on its own, against the installed package.
gpurun_add_folders(common example)
