function(stream name inputs scaled)
    gpurun_portable_kernel(stream_${name}_w4 stream.kernel GROUP 64
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=4 LOADS=2)
    gpurun_portable_kernel(stream_${name}_w1 stream.kernel GROUP 64
        CONSTANTS INPUTS=${inputs} SCALED=${scaled} WIDTH=1 LOADS=8)
endfunction()

stream(copy 1 0)
stream(scale 1 1)
stream(add 2 0)
stream(triad 2 1)

gpurun_native_kernels(copy scale add triad dot FROM cpu.c)
