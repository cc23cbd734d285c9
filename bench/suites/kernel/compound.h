/* Types as users spell them, and values of several numbers: "struct(f32 0.5, u32 size)",
 * "f32x4(1, 0, 0, 1)". `names` are as for expression_whole. */
#ifndef GPURUN_SUITES_KERNEL_COMPOUND_H
#define GPURUN_SUITES_KERNEL_COMPOUND_H

#include "base/json.h"
#include "config/values.h"
#include "program/element.h"

/* The member of `names` that holds the section's params, for the types that are defines. */
#define NAMES_PARAMS ""

/* Of f32, float4, vec4, uint32_t, f32x4, or a define that is one of those; else NULL. */
const element_type *type_spelt(const char *word, const json_t *names, unsigned *lanes);
bool number_read(const char *text, const json_t *names, const element_type *type,
                 unsigned char value[8], value_error *why);
/* With all its digits. The caller frees it. */
char *number_text(const element_type *type, const unsigned char *value);

/* A number, or a vector or struct of `parts`. An array is a struct of like parts. */
typedef struct compound {
    const element_type *type; /* of a number; else NULL */
    unsigned char value[8];
    bool is_vector;
    struct compound *parts;
    size_t count;
} compound;

/* Clear it even if this fails. */
bool compound_read(const char *text, const json_t *names, compound *out, value_error *why);
void compound_clear(compound *whole);
/* The caller frees it. */
char *compound_text(const compound *whole);

typedef struct placed_number {
    const compound *number;
    uint32_t offset;
} placed_number;

/* Languages differ in their vectors, above all in those of three. */
typedef struct compound_layout {
    placed_number *numbers; /* the caller frees them */
    size_t count;
    uint32_t bytes, alignment;
} compound_layout;

/* As the language of that kernel format would. No layout is longer than that of opencl-c. */
compound_layout compound_lay_out(const compound *whole, const char *format);
/* Writes the numbers, and leaves the padding alone. */
void compound_write(const compound_layout *layout, unsigned char *out);

#endif
