/* FILE.journal: a line of JSON for each version of a row, written as it is reported. It holds what
 * the last snapshot in FILE lacks when the program is killed. */
#ifndef GPURUN_CLI_JOURNAL_H
#define GPURUN_CLI_JOURNAL_H

#include "results/results.h"

typedef struct journal journal;

/* Of the results file `path`. The caller frees it. */
char *journal_path(const char *path);
/* Starts an empty one for the run that `record` describes, beside the results file `path`. */
bool journal_open(const char *path, const results *record, journal **opened, fault *why);
bool journal_add(journal *log, const result_row *row, fault *why);
/* For after a snapshot. A kill between the two is harmless: the journal's last version of each row
 * is the snapshot's. */
bool journal_empty(journal *log, fault *why);
/* `saved` says that the results file has every row, so the journal can go. */
void journal_close(journal *log, bool saved);

/* Gives an unfinished `record` the journal's rows, each in place of the one with its section,
 * device and case. A journal of another run, and a last line that was cut short, are passed over.
 */
bool journal_recover(const char *path, results *record, fault *why);
/* A results file with all that its journal adds. "-" is standard input. */
bool journal_read_results(const char *path, results_thrift thrift, results **record, fault *why);

#endif
