/* Follows a source's #include lines, so that an edited header makes another hash. */
#ifndef GPURUN_SUITES_KERNEL_HEADERS_H
#define GPURUN_SUITES_KERNEL_HEADERS_H

#include "suites/kernel/source.h"

/* Sets the source's `headers`, `computes_includes` and `own_macros`. `options` are a compiler's,
 * such as "-I folder", or NULL. */
bool headers_follow(kernel_source *source, const json_t *params, const char *options,
                    value_error *why);

#endif
