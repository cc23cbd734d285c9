/* One combination of a section's values, on its way to being a case. A suite's `refine` gets it. */
#ifndef GPURUN_CONFIG_DRAFT_H
#define GPURUN_CONFIG_DRAFT_H

#include "base/json.h"

typedef struct case_draft {
    json_t *params;       /* may be respelt; of cases that end up equal, the first is kept */
    json_t *attachment;   /* NULL; may be set */
    const char *folder;   /* of the config, for relative paths */
    const json_t *given;  /* an object with a member for each key that the user set */
    const json_t *quoted; /* likewise for each whose value here was written in quotes */
    const json_t *backend_options; /* as a plan's */
    /* NULL, or the keys with several values that a search is to choose among: {KEY: {VALUE: whether
     * it was quoted}}. `params` has the first of each. */
    const json_t *open;
    json_t *memo;      /* an object that all drafts of a section share; at first empty */
    json_t *overruled; /* draft_overrule's reasons, by key */
    /* For DRAFT_OMIT and DRAFT_ERROR: the key whose line is named, and what is wrong. */
    char key[128];
    char message[512];
} case_draft;

typedef enum draft_verdict {
    DRAFT_KEEP,
    DRAFT_OMIT, /* makes no sense; an error only if that leaves the section empty */
    DRAFT_ERROR,
} draft_verdict;

/* Sets the key and the message, and yields `verdict`. */
draft_verdict draft_reject(case_draft *draft, draft_verdict verdict, const char *key,
                           const char *message);
/* Runs the case with another value, or without the key if `value` is NULL. The user is given the
 * reason if what was written then runs in no case. */
void draft_overrule(case_draft *draft, const char *key, const char *value, const char *reason);

#endif
