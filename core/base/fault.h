/* Why something could not be done: what becomes a row's status, reason and reason_code. */
#ifndef GPURUN_BASE_FAULT_H
#define GPURUN_BASE_FAULT_H

#include <stdbool.h>

typedef enum outcome { OUTCOME_OK, OUTCOME_SKIPPED, OUTCOME_WRONG, OUTCOME_FAILED } outcome;

typedef struct fault {
    outcome outcome;
    char code[32];
    char text[4096];
} fault;

const char *outcome_name(outcome value);
bool outcome_parse(const char *name, outcome *value);

__attribute__((format(printf, 4, 5))) void fault_set(fault *why, outcome value, const char *code,
                                                     const char *format, ...);

/* Each fills `why` and yields false. Macros, so that analysers see the value. The codes are listed
 * in docs/results.md. */
#define fault_skip(why, code, ...) (fault_set(why, OUTCOME_SKIPPED, code, __VA_ARGS__), false)
#define fault_wrong(why, code, ...) (fault_set(why, OUTCOME_WRONG, code, __VA_ARGS__), false)
#define fault_fail(why, code, ...) (fault_set(why, OUTCOME_FAILED, code, __VA_ARGS__), false)

#endif
