/* What `gpurun NAME` runs where no file has that name. */
#ifndef GPURUN_CLI_NAMED_H
#define GPURUN_CLI_NAMED_H

#include <stdbool.h>

/* Whether the operand is a bare word, and no file. */
bool operand_is_name(const char *operand);
/* The path of the installed config of that name, or NULL. The caller frees this and the next. */
char *named_config(const char *name);
/* Of those configs and of the suites, separated by spaces. */
char *runnable_names(void);

#endif
