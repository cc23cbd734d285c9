/* The search, on a device: a short trial of candidate programs. It checks no answer. The winner's
 * is checked like any case's, so a wrong kernel is reported and not passed over. */
#ifndef GPURUN_PROGRAM_TUNE_H
#define GPURUN_PROGRAM_TUNE_H

#include "program/candidates.h"
#include "program/wake.h"

typedef struct tuning {
    const program_buffer *const *operands; /* loaded; the trial overwrites results */
    waker *waker;                          /* or NULL */
    /* 0: the fastest wins. Else the candidates do ever more work, and the winner is the first that
     * takes this long on the host's clock. */
    double enough_ns;
    bool hasty; /* the first that loads wins, with no trial */
} tuning;

/* NULL with the first one's fault if none runs. */
candidate *tune(device *dev, candidate_list *candidates, tuning how, fault *why);

#endif
