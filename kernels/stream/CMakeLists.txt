function(stream name inputs scaled)
    gpurun_portable_kernel(stream_${name}_w4 stream.kernel GROUP 64
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=4 LOADS=2)
    gpurun_portable_kernel(stream_${name}_w1 stream.kernel GROUP 64
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=1 LOADS=8)
    gpurun_small_group_kernel(stream_${name}_32 stream.kernel GROUP 32
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=1 LOADS=1)
    gpurun_source_kernel(stream_${name}_run stream.kernel GROUP 1
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=1 LOADS=4096)
endfunction()

stream(copy 1 0)
stream(scale 1 1)
stream(add 2 0)
stream(triad 2 1)

gpurun_native_kernels(copy scale add triad dot FROM cpu.c)
