/* The file that a run's snapshots replace. It is kept as FILE.gpurun-old until the run has ended,
 * so that a disk that fills meanwhile can't cost it. */
#ifndef GPURUN_CLI_PREDECESSOR_H
#define GPURUN_CLI_PREDECESSOR_H

/* A hard link, which needs no room. It takes the place of one that a killed run left. */
void predecessor_keep(const char *path);
void predecessor_forget(const char *path);
/* Puts it back, if there is one. What had replaced it becomes FILE.partial, with its journal. */
void predecessor_restore(const char *path);

#endif
