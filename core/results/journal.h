/* FILE.journal: a line of JSON for each row, written as it is finished. It holds what the last
 * snapshot in FILE lacks when the program is killed. */
#ifndef GPURUN_RESULTS_JOURNAL_H
#define GPURUN_RESULTS_JOURNAL_H

#include "results/results.h"

typedef struct journal journal;

/* Of the results file `path`. The caller frees it. */
char *journal_path(const char *path);
/* Starts an empty one for the run that `record` describes, beside the results file `path`. */
bool journal_open(const char *path, const results *record, journal **opened, fault *why);
bool journal_add(journal *log, const result_row *row, fault *why);
/* `saved` says that the results file has every row, so the journal can go. */
void journal_close(journal *log, bool saved);

/* Adds the rows that follow those in `record`. A journal of another run, and a last line that was
 * cut short, are passed over. */
void journal_recover(const char *path, results *record);

#endif
