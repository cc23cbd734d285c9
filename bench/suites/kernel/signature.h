/* A portable kernel declares its arguments, so a config can be held to them before it runs. */
#ifndef GPURUN_SUITES_KERNEL_SIGNATURE_H
#define GPURUN_SUITES_KERNEL_SIGNATURE_H

#include "suites/kernel/launch.h"

/* The declared types, as an array of text with "*" and its number after a buffer's. NULL where the
 * preprocessor may have a say in them. */
json_t *signature_read(const char *portable_code);
/* Whether it leaves nothing for a compiler to tell. It may be NULL. */
bool signature_is_whole(const json_t *declared);
/* `key` holds the source's key, and takes a step's or an argument's if that is at fault. */
bool signature_admits(const json_t *declared, const kernel_launch *launch, const launch_step *step,
                      char *key, size_t capacity, value_error *why);

#endif
