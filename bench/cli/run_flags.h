/* The options of a run, and the program's help. */
#ifndef GPURUN_CLI_RUN_FLAGS_H
#define GPURUN_CLI_RUN_FLAGS_H

#include "cli/flags.h"

extern const flag_spec run_flags[];

void run_flags_help(FILE *out);

#endif
