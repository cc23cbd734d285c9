/* What a config and the flags ask for: a list of cases, checked before any driver loads. */
#ifndef GPURUN_CONFIG_PLAN_H
#define GPURUN_CONFIG_PLAN_H

#include "base/json.h"

typedef struct suite suite; /* the runner's */

/* Durations are seconds. */
typedef struct sampling {
    double time;      /* the budget of a case */
    double noise;     /* stop when half the median's interval is this fraction of it */
    double timeout;   /* of any one step, and of a case as smaller sizes predict it */
    double skip_over; /* 0: never */
    uint64_t samples; /* 0: by time and noise */
    int64_t warmup;   /* -1: until times have settled */
    uint64_t seed;
    bool energy;
} sampling;

typedef struct plan_case {
    const suite *suite;
    const char *section; /* "SUITE my name" */
    const char *label;   /* or NULL */
    /* The suite's keys in table order, then `mode` and `wait`, then `idle` (seconds) if not 0. */
    json_t *params;
    /* What the worker needs beside the params, such as a file's path; or NULL. The values in its
     * `identity` stand for those params in the case's name. */
    json_t *attachment;
    sampling sampling;
    const char *baseline; /* the backend to show beside the row, or NULL */
} plan_case;

typedef struct plan_section {
    char *name;
    const suite *suite;
    plan_case *cases; /* the first key varies slowest */
    size_t case_count;
    bool searched;  /* each case stands for a search, which makes cases of its own */
    char *baseline; /* what its cases point to */
    json_t *labels; /* likewise, as the items of an array */
} plan_section;

typedef struct plan {
    char *title;             /* or NULL */
    char *unit;              /* auto, ns, us, ms or s */
    json_t *backends;        /* an array of names; empty: every available one */
    char *device;            /* or NULL */
    json_t *backend_options; /* {BACKEND: {"threads": "4"}} */
    char *text;              /* the INI text with overrides applied: it gives this plan again */
    plan_section *sections;
    size_t section_count;
} plan;

/* A row's `case`: "SUITE mode=direct size=64x64x64 ...", keys sorted. The caller frees it. */
char *case_name(const char *suite_name, json_t *params, const json_t *attachment);
void plan_destroy(plan *made);

#endif
