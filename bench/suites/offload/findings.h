/* What a run found about offloading, from its `crossovers` and `models`. */
#ifndef GPURUN_SUITES_OFFLOAD_FINDINGS_H
#define GPURUN_SUITES_OFFLOAD_FINDINGS_H

#include "report/overview.h"

/* For each device with a search or a model: a table, with the findings as its notes. */
void offload_add_tables(page *into, const results *record);
/* Of those findings, the ones that say what to offload. */
void offload_add_answers(json_t *lines, const overview *of);
void offload_add_findings(entries *into, const overview *of);
/* The CPU against the device, with each crossover marked. */
void offload_add_plots(json_t *topics, const overview *of);

/* An entry of `crossovers` in words, for the caller to free. */
char *crossover_subject(const json_t *crossover); /* "gemm ?x2048x2048" */
char *crossover_way(const json_t *crossover);     /* "resident, warm" */
char *crossover_outcome(const json_t *crossover); /* "the device wins from about 512x512" */

#endif
