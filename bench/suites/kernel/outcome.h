/* What a record's sweeps and searches came to, for the reports. It is read from the rows alone. */
#ifndef GPURUN_SUITES_KERNEL_OUTCOME_H
#define GPURUN_SUITES_KERNEL_OUTCOME_H

#include "report/overview.h"

typedef struct outcome_entry {
    const result_row *row;      /* measured in full if it was; else as it was screened */
    const result_row *screened; /* or NULL */
    const time_summary *time;   /* NULL unless it is ok, and agrees with the others */
} outcome_entry;

/* Of one sweep on one device. */
typedef struct sweep_outcome {
    const char *section, *device;
    char *name;  /* the same on every device */
    char *label; /* what sets it apart from the section's others, but for the device; or NULL */
    outcome_entry *entries; /* the screened first, in their order */
    size_t count;
    json_t *places;              /* of the entries, by their params */
    json_t *swept;               /* has a member for each key that varies */
    const outcome_entry *winner; /* or NULL */
    size_t tied;
} sweep_outcome;

/* Those of one section stand together. */
typedef struct sweep_outcomes {
    sweep_outcome *items;
    size_t count;
} sweep_outcomes;

sweep_outcomes outcomes_of(const results *record);
void outcomes_clear(sweep_outcomes *all);
/* The entry with the same params as that row, which may be another device's; or NULL. */
const outcome_entry *outcome_find(const sweep_outcome *in, const result_row *row);
/* A new object with the index of the fastest entry that has each value of the key. */
json_t *outcome_best_by_value(const sweep_outcome *in, const char *key);
/* "TILE = 8, group = 16x4": its swept values. The caller frees it. */
char *outcome_describe(const sweep_outcome *in, const result_row *row);

/* For the view. */
void sweeps_add_tables(page *into, const results *record);
void sweeps_add_findings(entries *into, const overview *of);
void sweeps_add_plots(json_t *topics, const overview *of);

#endif
