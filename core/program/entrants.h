/* Which candidates go to a trial, and in what order, by what the device's compiler makes of them.
 */
#ifndef GPURUN_PROGRAM_ENTRANTS_H
#define GPURUN_PROGRAM_ENTRANTS_H

#include "program/candidates.h"

typedef struct entrant {
    candidate *way;
    uint32_t spills; /* of its worst kernel; 0 if they are too few to matter */
} entrant;

typedef struct entrant_list {
    entrant *items; /* the caller frees them */
    size_t count;
} entrant_list;

/* Compiles candidates, for some seconds at most. Those that spill go last, and the second has
 * another kernel than the first if any has. Reserves enter only if no other candidate compiles. */
entrant_list entrants_compile(device *dev, candidate_list *candidates);
/* Those that compile, in the planner's order and with no reserve. */
entrant_list entrants_in_order(device *dev, candidate_list *candidates);

/* The registers that a GPU's compiler moved to memory, or 0 if they are too few to matter. */
uint32_t entrant_spills(gpurun_kernel_info info);

#endif
