/* This process's place in a job, from the variables that cluster launchers set. */
#ifndef GPURUN_BASE_LAUNCHER_H
#define GPURUN_BASE_LAUNCHER_H

#include <stdbool.h>

/* False outside a launcher. */
bool launcher_rank(unsigned long *rank);
bool launcher_local_rank(unsigned long *rank);
const char *launcher_local_rank_variables(void);
/* Whether the node has other ranks, and this one is not bound to cores of its own. */
bool launcher_shares_cores(void);

#endif
