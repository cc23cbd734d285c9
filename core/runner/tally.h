/* A case's samples on one device, gathered over one pass for each --repeat. */
#ifndef GPURUN_RUNNER_TALLY_H
#define GPURUN_RUNNER_TALLY_H

#include "runner/run.h"
#include "runner/statistics.h"

typedef struct tally {
    lane *lane;
    char *hint; /* the tile to use: an earlier run's, or the first pass's */
    bool host_only;
    fault *fault; /* the first, after which it takes no part */
    unsigned passes;
    series *host, *submit, *device; /* one for each pass */
    result_row *remarks;            /* likewise: its worker's notes, metrics and choices */
    char *release_fault;            /* met in any pass, once its answer was checked */
} tally;

tally tally_begin(lane *one, unsigned passes, const char *hint);
void tally_fail(tally *sum, const fault *why);
void tally_stop(tally *sum);
/* Notes on the row if a median's interval is wider than the settings asked for. */
void tally_note_interval(result_row *row, const sampling *settings);
/* Makes the lane's row, and frees the rest. */
void tally_finish(tally *sum);

/* Prepares, samples in turns, checks and releases each of them, in the workers as they are. */
void tally_pass(run *session, tally *sums, size_t count, unsigned pass);

#endif
