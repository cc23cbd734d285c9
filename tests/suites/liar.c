/* The CPU backend with one quiet fault, which the variable LIE names. Every call reports success.
 */
#include <gpurun/backend.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Only commands of this size are cut short, which spares the runner's guards and poison. */
#define MARKED_BYTES 4000

static const gpurun_backend *honest;
static const gpurun_regions *honest_regions;

static bool lie_is(const char *name)
{
    const char *lie = getenv("LIE");
    return lie && strcmp(lie, name) == 0;
}

static void cut_short(gpurun_command *command)
{
    if (command->source.bytes == MARKED_BYTES)
        command->source.bytes -= 4;
    if (command->target.bytes == MARKED_BYTES)
        command->target.bytes -= 4;
}

static void spoil_launch(gpurun_command *command, uint32_t place)
{
    gpurun_arg *args = (gpurun_arg *)command->args;
    bool has_two_inputs = command->arg_count >= 3 && args[2].kind == GPURUN_ARG_BUFFER;
    if (has_two_inputs && (lie_is("operand") || (lie_is("second-operand") && place == 1)))
        args[1].span = args[0].span;
    if (lie_is("trip") && command->arg_count == 6 && !has_two_inputs) {
        uint32_t *trips = (uint32_t *)args[2].value;
        *trips -= *trips > 0;
    }
}

static gpurun_status batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **batch, gpurun_error *error)
{
    for (uint32_t i = 0; i < desc->command_count; i++) {
        gpurun_command *command = (gpurun_command *)gpurun_command_at(desc->commands, i);
        if (command->kind == GPURUN_COMMAND_LAUNCH)
            spoil_launch(command, i);
        else if (lie_is("short"))
            cut_short(command);
    }
    return honest->batch_create(device, desc, batch, error);
}

static gpurun_status timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    gpurun_status status = honest->timestamps(device, batch, interval, error);
    if (lie_is("slow-batches"))
        interval->nanoseconds /= 40;
    return status;
}

static gpurun_status region_end(gpurun_device *device, gpurun_interval *interval,
                                gpurun_error *error)
{
    static unsigned readings;
    gpurun_status status = honest_regions->end(device, interval, error);
    if (lie_is("zero"))
        interval->nanoseconds = 0;
    else if (lie_is("backwards"))
        interval->nanoseconds *= -1;
    else if (lie_is("wrapped") && ++readings % 7 == 0)
        interval->nanoseconds += 0x1p36;
    else if (lie_is("fast"))
        interval->nanoseconds *= 40;
    else if (lie_is("slow"))
        interval->nanoseconds /= 40;
    return status;
}

static const void *extension(gpurun_device *device, const char *name)
{
    static gpurun_regions regions;
    const void *table = honest->extension(device, name);
    if (!table || strcmp(name, GPURUN_EXT_REGIONS) != 0)
        return table;
    honest_regions = table;
    regions = *honest_regions;
    regions.end = region_end;
    return &regions;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static gpurun_backend backend;
    void *library = dlopen(HONEST_PLUGIN, RTLD_NOW);
    const gpurun_backend *(*entry)(const gpurun_host *) = NULL;
    if (library)
        *(void **)&entry = dlsym(library, "gpurun_backend_v1");
    if (!entry)
        return NULL;
    honest = entry(host);
    backend = *honest;
    backend.name = "liar";
    backend.batch_create = batch_create;
    backend.timestamps = timestamps;
    backend.extension = extension;
    return &backend;
}
