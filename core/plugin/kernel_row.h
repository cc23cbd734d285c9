/* A kernel that was built ahead of time: a row for each variant, an image for each format. */
#ifndef GPURUN_PLUGIN_KERNEL_ROW_H
#define GPURUN_PLUGIN_KERNEL_ROW_H

#include <gpurun/backend.h>

typedef struct kernel_image {
    const char *format;
    const void *code;
    const uint64_t *code_bytes;
    const char *toolchain; /* what made it, where several can: "nvcc 13.0"; or NULL */
} kernel_image;

typedef struct kernel_row {
    const char *name;  /* unique */
    const char *entry; /* shared by the variants of one kernel */
    uint32_t group[3];
    uint32_t shared_bytes;        /* declared by the kernel */
    const char *features;         /* that the device must list, separated by spaces; or NULL */
    const gpurun_pair *constants; /* ends with a NULL name; or NULL */
    /* Ends with a NULL format. Images of one format are tried in order until one loads. None at
     * all: this build's toolchain could not make the kernel, and `needs` says what would. */
    const kernel_image *images;
    const char *needs;
    uint32_t subgroup_size; /* that the code needs; 0: any */
} kernel_row;

#endif
