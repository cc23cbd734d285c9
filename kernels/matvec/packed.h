/* What the planner, the packer and the CPU's kernel agree on. matvec_packed.kernel repeats it. */
#ifndef GPURUN_KERNELS_MATVEC_PACKED_H
#define GPURUN_KERNELS_MATVEC_PACKED_H

enum {
    GPU_TILE_ROWS = 8,
    CPU_TILE_ROWS = 16,
    UNIT_COLUMNS = 32,    /* of a quantised row, that a thread takes at once */
    FLOAT_UNIT_BYTES = 16 /* likewise of a row of floats */
};

/* The bits of a kernel's `options`. */
enum {
    OPTION_NORMED = 1,
    OPTION_BIASED = 2,
    OPTION_GATED = 4,
    OPTION_RESIDUAL = 8,
    OPTION_ACCUMULATES = 16,
};

#endif
