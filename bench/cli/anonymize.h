/* --anonymous: what could name a person or a machine is taken out of every string. */
#ifndef GPURUN_CLI_ANONYMIZE_H
#define GPURUN_CLI_ANONYMIZE_H

#include "results/results.h"

/* Removes host names, UUIDs and paths wherever they stand. The host's name is learnt from the
 * record, so a record that still grows should be copied first. */
void results_anonymize(results *record);
/* Copies, as they would stand in that record once it is anonymous. */
result_row row_anonymized(const results *record, const result_row *row);
char *text_anonymized(const results *record, const char *text);
/* Of a run's own record. */
bool results_are_anonymous(const results *record);

#endif
