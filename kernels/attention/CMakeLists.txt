function(attend threads heads chunks)
    gpurun_portable_kernel(attend_${threads}_h${heads}_c${chunks} attend.kernel DIALECT 2
        GROUP ${threads} SHARED 1028*${heads}+1024+40*${heads}*${threads}
        CONSTANTS HEADS=${heads} CHUNKS=${chunks})
endfunction()

attend(128 1  8)
attend(128 2  8)
attend(128 4  8)
attend(256 1  8)
attend( 64 1  1) # for software, where unrolling only costs time to compile

gpurun_portable_kernel(join_tiles_256 join_tiles.kernel GROUP 256 SHARED 24*256)
gpurun_portable_kernel(join_tiles_64 join_tiles.kernel GROUP 64 SHARED 24*64)
gpurun_portable_kernel(rotary rotary.kernel GROUP 64)
gpurun_portable_kernel(cache_store cache_store.kernel DIALECT 2 GROUP 64)
gpurun_native_kernels(attend join_tiles rotary cache_store FROM cpu.c)
