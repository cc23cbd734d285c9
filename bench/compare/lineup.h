/* The columns of a comparison: their order and their names. */
#ifndef GPURUN_COMPARE_LINEUP_H
#define GPURUN_COMPARE_LINEUP_H

#include "compare/collection.h"

typedef struct seat {
    size_t entrant;
    char *title; /* unique */
    char *group; /* the same for the APIs of one GPU, and for nothing else */
} seat;

typedef struct lineup {
    seat *seats; /* one GPU's stand together */
    size_t count;
    const seat *reference; /* of --relative-to, or NULL */
} lineup;

lineup lineup_of(const collection *all);
/* Sets `reference` to the one column that has this title, file, device id or backend, or failing
 * those, this part of a device's name. */
bool lineup_refer_to(lineup *columns, const collection *all, const char *wanted, fault *why);
void lineup_clear(lineup *old);

#endif
