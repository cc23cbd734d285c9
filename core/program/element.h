/* The types of elements, as a table. A plain number is a block of one. */
#ifndef GPURUN_PROGRAM_ELEMENT_H
#define GPURUN_PROGRAM_ELEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every block length divides this. */
enum { ELEMENT_MAX_BLOCK = 256 };

typedef struct block_format block_format;
typedef struct element_type element_type;
struct element_type {
    const char *name;
    const char *c_name; /* NULL if C has no such type */
    char kind;          /* as NumPy has it: f, i or u; else 0 */
    uint32_t block_length, block_bytes;
    /* One block, on the host. Integers take whole values only. */
    void (*encode)(const element_type *type, const double *values, void *block);
    void (*decode)(const element_type *type, const void *block, double *values);
    double rounding;  /* the most that encoding moves a value, as a part of its block's largest */
    double tolerance; /* the same for a kernel's result, where the user gives none */
    const char *feature; /* that a device lists if it computes in this type; NULL if all do */
    /* The type whose measured peak bounds products of this one. NULL: they get no roofline. */
    const char *peak;
    /* element_random, where encoding random_floats one by one would be too slow; or NULL. */
    void (*random)(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                   void *out);
    const block_format *format; /* of a quantised type; else NULL */
};

/* Ends with a NULL name. */
extern const element_type element_types[];
#define ELEMENT_F32 (&element_types[0])
#define ELEMENT_F16 (&element_types[1])
#define ELEMENT_BF16 (&element_types[2])
#define ELEMENT_F8 (&element_types[3])
#define ELEMENT_I8 (&element_types[5])
#define ELEMENT_I32 (&element_types[7])

/* Random elements of f8 are multiples of one over this. Hopper's matrix units keep 14 bits of their
 * sums, which then are exact. */
#define ELEMENT_F8_STEPS 16

/* By either name, in any case; or NULL. */
const element_type *element_named(const char *name);
const element_type *element_of_kind(char kind, unsigned bytes);
/* Of the whole blocks that hold `count` elements. */
uint64_t element_bytes(const element_type *type, uint64_t count);

/* Elements `first` onward of a seeded stream, between -1 and 1: random_floats, encoded, or for a
 * quantised type blocks of random bits. Those of i8 have its whole range.
 * Both counts are of whole blocks' elements. */
void element_random(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                    void *out);
/* The values that those decode to. */
void element_random_values(const element_type *type, uint64_t stream, uint64_t first, size_t count,
                           float *out);

/* ---- Single elements of the types that C has ---- */

#define ELEMENT_NAMES "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"

double element_get(const element_type *type, const void *at);
/* An integer's bits, with its sign extended. */
uint64_t element_get_bits(const element_type *type, const void *at);
/* For floating types: rounds. */
void element_set_real(const element_type *type, void *at, double value);
/* Keeps the low bits. */
void element_set_bits(const element_type *type, void *at, uint64_t bits);
/* For integer types. */
bool element_holds(const element_type *type, int64_t value);

/* IEEE half precision; rounding is to nearest even. */
uint16_t half_from_float(float value);
float half_to_float(uint16_t half);

#endif
