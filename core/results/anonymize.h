/* --anonymous for parts of a record; results_anonymize does the whole. */
#ifndef GPURUN_RESULTS_ANONYMIZE_H
#define GPURUN_RESULTS_ANONYMIZE_H

#include "results/results.h"

/* Copies, as they would stand in that record once it is anonymous. */
result_row row_anonymized(const results *record, const result_row *row);
char *text_anonymized(const results *record, const char *text);
/* Of a run's own record. */
bool results_are_anonymous(const results *record);

#endif
