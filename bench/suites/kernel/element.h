/* The types of a user's buffers and scalars. */
#ifndef GPURUN_SUITES_KERNEL_ELEMENT_H
#define GPURUN_SUITES_KERNEL_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>

#define ELEMENT_NAMES "f16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64"

typedef struct element_type {
    const char *name;
    const char *c_name;
    char kind; /* as NumPy has it: f, i or u */
    unsigned bytes;
    double tolerance; /* the default */
} element_type;

/* By either name, in any case; or NULL. */
const element_type *element_named(const char *name);
const element_type *element_of_kind(char kind, unsigned bytes);

double element_get(const element_type *type, const void *at);
/* An integer's bits, with its sign extended. */
uint64_t element_get_bits(const element_type *type, const void *at);
/* For floating types: rounds. */
void element_set_real(const element_type *type, void *at, double value);
/* Keeps the low bits. */
void element_set_bits(const element_type *type, void *at, uint64_t bits);
/* For integer types. */
bool element_holds(const element_type *type, int64_t value);

#endif
