/* Several workers of one device, which screen a search's candidates: each compiles and sets up one
 * beside the others, then they are timed briefly one at a time with all else idle, and then they
 * are checked together. */
#ifndef GPURUN_RUNNER_CREW_H
#define GPURUN_RUNNER_CREW_H

#include "runner/run.h"

#define CREW_MOST_WORKERS 16

typedef struct crew crew;

/* How many workers the host's cores and both memories allow, if each holds `bytes` of buffers. */
size_t crew_room(const target *on, uint64_t bytes);
/* It takes over the target's worker, and starts none yet. */
crew *crew_create(run *session, target *on, size_t most);
void crew_destroy(crew *team);
/* Replaces the workers that have ended, and gives how many there are: fewer than before if the
 * device takes no more, 0 with `why` if it takes none, and more once they would pay. */
size_t crew_start(crew *team, fault *why);
/* Gives each of at most that many lanes a finished row, whatever went wrong. One that is far slower
 * than `best_us`, which may be infinite, is dropped after a few runs. */
void crew_screen(crew *team, lane *lanes, size_t count, double best_us);

#endif
