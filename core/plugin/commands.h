/* A growing list of commands that owns their arguments. A zeroed list is empty. */
#ifndef GPURUN_PLUGIN_COMMANDS_H
#define GPURUN_PLUGIN_COMMANDS_H

#include <gpurun/backend.h>

typedef struct command_list {
    gpurun_command *items;
    size_t count;
} command_list;

/* Fills in `size`, and copies the arguments and their values. */
void commands_add(command_list *list, gpurun_command command);
void commands_copy(command_list *list, gpurun_span source, gpurun_span target);
void commands_upload(command_list *list, const void *host, gpurun_span target);
void commands_download(command_list *list, gpurun_span source, void *host);
void commands_fill(command_list *list, gpurun_span target, uint32_t pattern);
/* Frees what the list holds and leaves it empty. */
void commands_clear(command_list *list);

#endif
