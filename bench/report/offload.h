/* What a run found about offloading, from its `crossovers` and `models`. */
#ifndef GPURUN_REPORT_OFFLOAD_H
#define GPURUN_REPORT_OFFLOAD_H

#include "report/page.h"
#include "results/results.h"

/* For each device with a search or a model: a table, with the findings as its notes. */
void offload_tables(page *into, const results *record);
/* That device's findings, a plain sentence each. */
void offload_findings(entries *into, const results *record, const char *device_id);
/* Of those, the ones that say what to offload. */
void offload_advice(entries *into, const results *record, const char *device_id);

/* An entry of `crossovers` in words, for the caller to free. */
char *crossover_subject(const json_t *crossover); /* "gemm ?x2048x2048" */
char *crossover_way(const json_t *crossover);     /* "resident, warm" */
char *crossover_outcome(const json_t *crossover); /* "the device wins from about 512x512" */

#endif
