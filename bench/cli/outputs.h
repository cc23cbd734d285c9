/* The --output files of a run. JSON ones are kept current while it lasts. */
#ifndef GPURUN_CLI_OUTPUTS_H
#define GPURUN_CLI_OUTPUTS_H

#include "cli/flags.h"
#include "cli/source.h"

typedef struct outputs outputs;

/* Expands the paths, and locks each for writing. Returns an exit status, after a message
 * unless it is EXIT_OK. */
int outputs_plan(const json_t *flags, outputs **planned);
void outputs_destroy(outputs *files);
/* The first JSON file, or that of --resume=FILE; NULL if there is none. */
const char *outputs_results_path(const outputs *files);
/* The one that would destroy the file that was given as the config, or NULL. */
const char *outputs_replacing(const outputs *files, const char *config, const run_source *source);
/* Before outputs_begin, with what --resume has read. A run that began anonymous stays so. */
void outputs_continue(outputs *files, const results *resumed);
bool outputs_are_anonymous(const outputs *files);

/* Each is false, after a message, if a file could not be written. */
bool outputs_begin(outputs *files, const results *record);
/* `row` is new in the record, or has replaced an earlier version there. */
bool outputs_add_row(outputs *files, const results *record, const result_row *row);
/* Takes a snapshot if rows were reported and one is due. */
bool outputs_tick(outputs *files, const results *record);
bool outputs_finish(outputs *files, const results *record);

#endif
