gpurun_portable_kernel(chase_fill chase.kernel ENTRY chase_fill GROUP 32 CONSTANTS FILLS=1)
gpurun_portable_kernel(sweep_fill sweep.kernel ENTRY sweep_fill DIALECT 2 GROUP 32 CONSTANTS FILLS=1)

function(hierarchy name entry in_shared bytes)
    set(row DIALECT 2 SHARED "${bytes}" CONSTANTS FILLS=0 IN_SHARED=${in_shared})
    gpurun_portable_kernel(${name} ${entry}.kernel GROUP 128 ${row})
    gpurun_portable_kernel(${name}_32 ${entry}.kernel GROUP 32 ${row})
endfunction()

hierarchy(chase_global chase 0 0)
hierarchy(chase_shared chase 1 16384)
hierarchy(sweep_global sweep 0 512)
hierarchy(sweep_shared sweep 1 16384)

gpurun_native_kernels(chase chase_fill sweep sweep_fill FROM cpu.c)
