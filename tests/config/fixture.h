/* Loads configs against three small suites, `grid`, `copy` and `tool`, that use every key type. */
#ifndef GPURUN_TESTS_CONFIG_FIXTURE_H
#define GPURUN_TESTS_CONFIG_FIXTURE_H

#include "config/load.h"

typedef struct loaded {
    plan *made; /* NULL if it was refused */
    char *messages;
    char *cases; /* a line each: the section, the case's name less default mode and wait, label */
} loaded;

/* The file is "t.ini". `sections` and `overrides` are JSON arrays, or NULL. */
loaded load_bytes(const char *text, size_t bytes, const char *sections, const char *overrides);
loaded load(const char *text);
void loaded_clear(loaded *result);

void assert_cases(const char *text, const char *cases);
/* Exactly one error, which begins with `where` and holds `cause`. */
void assert_refused(const char *text, const char *where, const char *cause);

#endif
