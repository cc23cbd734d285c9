/* The kernels built into the program: a row for each variant, an image for each format. */
#ifndef GPURUN_KERNELS_CATALOG_H
#define GPURUN_KERNELS_CATALOG_H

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
    /* A letter for each argument: b buffer, v 4-byte value, w 8-byte value, t tensor map. */
    const char *signature;
    uint32_t group[3];
    uint32_t shared_bytes;        /* declared by the kernel */
    const char *features;         /* that the device must list, separated by spaces; or NULL */
    const gpurun_pair *constants; /* ends with a NULL name; or NULL */
    /* Ends with a NULL format. Images of one format are tried in order until one loads. None at
     * all: this build's toolchain could not make the kernel, and `needs` says what would. */
    const kernel_image *images;
    const char *needs;
} kernel_row;

/* All rows, then NULL. */
const kernel_row *catalog_at(size_t index);
/* NULL if there is no such row. */
const kernel_row *catalog_find(const char *name);
/* A constant's value as a number; 0 if the row doesn't set it. */
uint32_t catalog_constant(const kernel_row *row, const char *name);

#endif
