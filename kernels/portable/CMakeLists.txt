# A row for each variant of the portable kernels. core/ops/plan_portable*.c choose among them.

gpurun_portable_kernel(empty empty.kernel)

gpurun_portable_kernel(gemm_naive_16 gemm_naive.kernel SIGNATURE bbbvvvv GROUP 16 16)
gpurun_portable_kernel(gemm_naive_8 gemm_naive.kernel SIGNATURE bbbvvvv GROUP 8 8)
gpurun_portable_kernel(gemm_tiled_16 gemm_tiled.kernel SIGNATURE bbbvvvv GROUP 16 16 SHARED 2048)
gpurun_portable_kernel(gemm_tiled_8 gemm_tiled.kernel SIGNATURE bbbvvvv GROUP 8 8 SHARED 512)
gpurun_portable_kernel(matvec_naive matvec_naive.kernel SIGNATURE bbbbvv GROUP 64)
