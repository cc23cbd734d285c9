/* Keys that name something else in the config: a backend, a step, or a section. */
#ifndef GPURUN_CONFIG_NAMED_H
#define GPURUN_CONFIG_NAMED_H

#include "config/scope.h"

/* Checks the names that the user adds to KEY_PART and KEY_PER_PART keys, and gives the name that
 * `key` ends in if it should be a backend's. `backends` is NULL if they are not known. */
const char *named_check_part(const scope *keys, const setting *key, const char *backends,
                             complaints *log);
/* What a KEY_SECTION stands for, as a new object. */
json_t *named_section(const document_section *section, const key_spec *table, const scope *keys,
                      complaints *log);

#endif
