/* What a step hands to its kernel, and whether each suits what the kernel declares in its place. */
#ifndef GPURUN_SUITES_KERNEL_PARAMETER_H
#define GPURUN_SUITES_KERNEL_PARAMETER_H

#include "suites/kernel/launch.h"

#include <gpurun/backend.h>

/* An argument, or one number of a compound, or padding. */
typedef struct given {
    const argument *arg;
    size_t place;             /* of the argument among the step's */
    const element_type *type; /* NULL for padding, and for a whole compound */
    bool is_padding;
    unsigned char *value; /* NULL unless it is passed by value */
    uint32_t bytes;       /* of that */
} given;

typedef struct given_list {
    given *items;
    size_t count;
} given_list;

/* Whether a kernel of that format has it as a variable, and not as a parameter. */
bool argument_is_variable(const argument *arg, const char *format);
/* The languages whose values are one block take a compound number by number, and so each number
 * is checked. The others take it whole. */
given_list givens_of(const kernel_launch *launch, const launch_step *step, const char *format);
void givens_clear(given_list *list);

/* What is not known is admitted. */
bool parameter_admits(const gpurun_parameter *declared, const given *one, value_error *why);
/* For a kernel's descriptor: the plugin then holds the list to the compiled code, and a
 * struct in a buffer is `placed`. */
gpurun_parameter_check parameter_check_of(given_list *list);

#endif
