/* Finds paths in free text, such as configs, compilers' options and their messages. Where in doubt
 * it takes too much; but units and the expressions of a config are never paths. */
#ifndef GPURUN_CLI_ANONYMIZE_PATHS_H
#define GPURUN_CLI_ANONYMIZE_PATHS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct path_context {
    const char *text;   /* the whole string */
    const char *config; /* whose defines may stand in expressions; or NULL */
    bool from_vendor;   /* a model's or driver's name, where "a/b/c" is no path */
} path_context;

/* How many bytes to hide of a path that starts `at`, or 0. The last name of a kernel, config,
 * library or data file is not counted, so that cases that differ only in it stay apart. */
size_t path_to_hide(const path_context *in, const char *at);

#endif
