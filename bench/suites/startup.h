/* The startup suite's other half: the fresh process that takes the steps. */
#ifndef GPURUN_SUITES_STARTUP_H
#define GPURUN_SUITES_STARTUP_H

#define STARTUP_ROLE "startup"

/* Answers {plugin, index, options, seed, replay, block} with the microseconds of each step,
 * under its name. A process is asked once. */
void startup_serve(void);

#endif
