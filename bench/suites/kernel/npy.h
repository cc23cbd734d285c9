/* Arrays in NumPy's .npy format, versions 1 to 3. */
#ifndef GPURUN_SUITES_KERNEL_NPY_H
#define GPURUN_SUITES_KERNEL_NPY_H

#include "config/values.h"
#include "program/element.h"

#include <stdio.h>

enum { NPY_MOST_DIMENSIONS = 64, NPY_MOST_FIELDS = 64 };

/* A run of like numbers in a record. */
typedef struct npy_field {
    const element_type *type;
    uint32_t offset, count;
} npy_field;

/* An item of several numbers, such as a complex one, is that many elements. A record whose fields
 * differ in type is its bytes. */
typedef struct npy_array {
    const element_type *type;
    uint64_t count;                    /* of elements */
    uint64_t lanes;                    /* elements in an item of the shape */
    npy_field fields[NPY_MOST_FIELDS]; /* of such a record */
    unsigned field_count;
    uint64_t shape[NPY_MOST_DIMENSIONS];
    unsigned dimensions;
    bool big_endian, fortran_order;
    const unsigned char *data;

    void *mapping; /* from npy_open */
    size_t mapping_bytes;
} npy_array;

/* The array borrows `bytes`. */
bool npy_parse(const void *bytes, size_t size, npy_array *array, value_error *why);
/* Maps the file. `why` names it. */
bool npy_open(const char *path, npy_array *array, value_error *why);
/* Takes a zeroed array too. */
void npy_close(npy_array *array);
/* Elements `first` onward, in row-major order and the host's byte order. */
void npy_read(const npy_array *array, uint64_t first, size_t count, void *out);

/* Begins a one-dimensional file; the elements follow. */
void npy_write_header(FILE *out, const element_type *type, uint64_t count);

#endif
