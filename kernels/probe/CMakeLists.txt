# The one kernel of `gpurun conform`, in every format.
gpurun_portable_kernel(probe probe.kernel GROUP 4 2 2)
add_kernel_objects(gpurun_native_probe cpu.c)
gpurun_kernel_image(probe native SYMBOL native_probe)
