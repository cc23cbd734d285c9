#include "plugin/commands.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <string.h>

#define VALUE_ALIGNMENT 16

/* One block: the arguments, then their values. */
static gpurun_arg *copy_args(const gpurun_arg *args, size_t count)
{
    size_t head = size_round_up(count * sizeof *args, VALUE_ALIGNMENT);
    size_t total = head;
    for (size_t i = 0; i < count; i++)
        if (args[i].kind == GPURUN_ARG_VALUE)
            total += size_round_up(args[i].bytes, VALUE_ALIGNMENT);
    gpurun_arg *copy = memory_zeroed(total, 1);
    char *values = (char *)copy + head;
    for (size_t i = 0; i < count; i++) {
        copy[i] = args[i];
        if (args[i].kind == GPURUN_ARG_VALUE) {
            copy[i].value = memcpy(values, args[i].value, args[i].bytes);
            values += size_round_up(args[i].bytes, VALUE_ALIGNMENT);
        }
    }
    return copy;
}

void commands_add(command_list *list, gpurun_command command)
{
    command.size = sizeof command;
    command.args = command.arg_count ? copy_args(command.args, command.arg_count) : NULL;
    *ARRAY_PUSH(list->items, list->count) = command;
}

void commands_copy(command_list *list, gpurun_span source, gpurun_span target)
{
    commands_add(list,
                 (gpurun_command){.kind = GPURUN_COMMAND_COPY, .source = source, .target = target});
}

void commands_upload(command_list *list, const void *host, gpurun_span target)
{
    commands_add(list, (gpurun_command){
                           .kind = GPURUN_COMMAND_UPLOAD, .host = (void *)host, .target = target});
}

void commands_download(command_list *list, gpurun_span source, void *host)
{
    commands_add(list,
                 (gpurun_command){.kind = GPURUN_COMMAND_DOWNLOAD, .source = source, .host = host});
}

void commands_fill(command_list *list, gpurun_span target, uint32_t pattern)
{
    commands_add(
        list, (gpurun_command){.kind = GPURUN_COMMAND_FILL, .target = target, .pattern = pattern});
}

void commands_clear(command_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((void *)list->items[i].args);
    free(list->items);
    *list = (command_list){0};
}
