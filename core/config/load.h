/* INI text and flags to a plan. docs/config.md describes the syntax. */
#ifndef GPURUN_CONFIG_LOAD_H
#define GPURUN_CONFIG_LOAD_H

#include "config/draft.h"
#include "config/keys.h"
#include "config/plan.h"

#include <stdio.h>

enum {
    CONFIG_MAX_BYTES = 1 << 20,
    CONFIG_MAX_LINE_BYTES = 64 << 10,
    CONFIG_MAX_CASES = 100000,
    CONFIG_MAX_SECTION_KEYS = 128,
};

/* All that a config needs to know of a suite. A list ends with a NULL name. */
typedef struct suite_keys {
    const char *name;
    const key_spec *keys;                       /* or NULL */
    const char *baseline;                       /* the default of that key, or NULL */
    draft_verdict (*refine)(case_draft *draft); /* or NULL */
    const suite *suite;                         /* only put in the plan */
} suite_keys;

typedef struct plan_request {
    const char *name;   /* for messages */
    const char *folder; /* of relative paths; NULL is the current one */
    const char *text;   /* as the file has it */
    size_t bytes;
    const json_t *sections;  /* an array of --section values, or NULL */
    const json_t *overrides; /* an array of --set values and "--KEY=VALUE" for [global], or NULL */
    const char *backends;    /* the plugins' names, between spaces; NULL if they aren't known */
    const suite_keys *suites;
} plan_request;

/* "-" is standard input. The caller frees `*text`. */
bool config_read_file(const char *path, char **text, size_t *bytes, FILE *errors);
/* Writes every error, and any warning, to `errors` as a line "file:line: message". */
bool plan_load(const plan_request *request, plan **made, FILE *errors);

#endif
