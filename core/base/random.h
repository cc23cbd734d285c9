/* Seeded random numbers, each a function of its index: any part of an input can be made again for
 * a check, so no host copy is kept. */
#ifndef GPURUN_BASE_RANDOM_H
#define GPURUN_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* The key of a seed's nth independent stream. */
uint64_t random_stream(uint64_t seed, uint64_t n);
uint64_t random_bits(uint64_t stream, uint64_t index);
/* Elements `first` onward: uniform in (-1, 1), never 0, with all 24 bits in use. */
void random_floats(uint64_t stream, uint64_t first, size_t count, float *out);

#endif
