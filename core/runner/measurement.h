/* A row as it grows, by one worker's share at a time. All that the next share needs is in the row's
 * `unfinished`, so a resumed run goes on where the last worker ended. */
#ifndef GPURUN_RUNNER_MEASUREMENT_H
#define GPURUN_RUNNER_MEASUREMENT_H

#include "runner/share.h"

/* Fresh workers to a measurement, and so rounds to a run. A case that is dear to set up, or has
 * fewer samples, gets fewer. */
#define MEASUREMENT_WORKERS 6

/* Makes the row an unfinished one, of `repeats` measurements. */
void measurement_begin(result_row *row, const sampling *settings, unsigned repeats);
/* What the next worker is to do. It borrows from the lane's row. */
share measurement_next(const lane *one);
/* The round in which that is due: a case with few workers has them far apart. */
size_t measurement_round(const result_row *row);
/* How much of the row has been measured, from 0 to 1. */
double measurement_progress(const result_row *row);
/* Adds what was taken to the row's figures, and finishes the row with its last share. */
void measurement_add(result_row *row, share *part);
/* Finishes a row that no more workers can measure. */
void measurement_cut_short(lane *one, const fault *why);

#endif
