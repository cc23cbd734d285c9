# The one kernel of `gpurun conform`, in every format.
gpurun_portable_kernel(probe probe.kernel SIGNATURE bbvvv GROUP 4 2 2)
gpurun_kernel_sources(probe.c)
gpurun_kernel_image(probe native SYMBOL native_probe)
