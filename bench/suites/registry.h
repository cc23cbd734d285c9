/* The suites of this build. */
#ifndef GPURUN_SUITES_REGISTRY_H
#define GPURUN_SUITES_REGISTRY_H

#include "runner/suite.h"

/* All suites, then NULL. */
const suite *suite_at(size_t index);
/* NULL if there is none. */
const suite *suite_find(const char *name);

/* Tells the reports of their views. Call it once, before any report. */
void suites_register_views(void);
/* A worker for them. */
void suites_serve(void);

#endif
