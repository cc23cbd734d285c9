/* The progress line on standard error; nothing unless that is a terminal that wants it. */
#ifndef GPURUN_CLI_PROGRESS_H
#define GPURUN_CLI_PROGRESS_H

#include "runner/run.h"

typedef struct progress_line {
    bool enabled;
    double started, drawn;
} progress_line;

progress_line progress_begin(void);
void progress_draw(progress_line *line, const run_progress *progress);
void progress_end(progress_line *line);

#endif
