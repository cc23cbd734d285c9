/* The conformance checks: each holds a plugin to one rule of gpurun/backend.h. */
#ifndef GPURUN_CONFORM_CONFORM_H
#define GPURUN_CONFORM_CONFORM_H

#include <stdbool.h>
#include <stddef.h>

typedef struct fixture fixture;

typedef struct check {
    const char *name;
    const char *rule;
    bool (*run)(fixture *r);
    bool opens_device; /* itself: it is run with none open */
} check;

/* All checks in the order that they run, then NULL. */
const check *conform_check_at(size_t index);
const check *conform_check_find(const char *name);

/* The code of the one fault that is no failure: the plugin doesn't claim what the check needs. */
#define CONFORM_NOT_OFFERED "not_offered"

/* The child that runs checks. A request has `check`, the `plugin`'s path, a device's `index`, and
 * the `devices` that another process found. */
#define CONFORM_ROLE "conform"
void conform_serve(void);

#endif
