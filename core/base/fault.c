#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const outcome_names[] = {"ok", "skipped", "wrong", "failed"};

const char *outcome_name(outcome value)
{
    return outcome_names[value];
}

bool outcome_parse(const char *name, outcome *value)
{
    for (outcome each = OUTCOME_OK; name && each <= OUTCOME_FAILED; each++) {
        if (strcmp(name, outcome_names[each]) == 0) {
            *value = each;
            return true;
        }
    }
    return false;
}

void fault_set(fault *why, outcome value, const char *code, const char *format, ...)
{
    /* Built aside, so that a caller may wrap the fault's own text in a longer one. */
    fault next = {.outcome = value};
    snprintf(next.code, sizeof next.code, "%s", code);
    va_list args;
    va_start(args, format);
    vsnprintf(next.text, sizeof next.text, format, args);
    va_end(args);
    *why = next;
}
