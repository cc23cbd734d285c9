/* JSON straight to a stream, several times faster than building a tree for Jansson to dump: a
 * snapshot's cost is taken from the run, and a cluster has 300,000 rows. */
#ifndef GPURUN_RESULTS_EMIT_H
#define GPURUN_RESULTS_EMIT_H

#include "base/json.h"

#include <stdio.h>

/* NULL text, NULL values and numbers that aren't finite become null. */
void emit_text(const char *text, FILE *out);
/* Whole numbers in full, and others to 9 significant digits. */
void emit_number(double value, FILE *out);
/* On one line, and exactly. */
void emit_value(const json_t *value, FILE *out);

#endif
