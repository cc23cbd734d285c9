/* The CPU backend with one quiet fault, which the variable LIE names. Every call reports success.
 */
#include <gpurun/backend.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only commands of this size are cut short, which spares the runner's guards and poison. */
#define MARKED_BYTES 4000

static const gpurun_backend *honest;
static const gpurun_regions *honest_regions;
static const gpurun_batch *round_trip; /* the last batch that ends in a download */
static bool copied;                    /* by the last dispatch */

static bool lie_is(const char *name)
{
    const char *lie = getenv("LIE");
    return lie && strcmp(lie, name) == 0;
}

/* Of the workers that ask, the first makes the file that LIE_FILE names. */
static bool is_first_worker(void)
{
    static int first = -1;
    const char *path = getenv("LIE_FILE");
    if (first < 0 && path) {
        const int file = open(path, O_CREAT | O_EXCL | O_WRONLY, 0600);
        first = file >= 0 && close(file) == 0;
    }
    return first > 0;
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
    /* Of a chase, and of a sweep. */
    if (lie_is("last-trip") && (command->arg_count == 10 || command->arg_count == 6)) {
        uint32_t *trips = (uint32_t *)args[command->arg_count == 10 ? 8 : 5].value;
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
    const gpurun_status status = honest->batch_create(device, desc, batch, error);
    const gpurun_command *last = gpurun_command_at(desc->commands, desc->command_count - 1);
    if (!status && last->kind == GPURUN_COMMAND_DOWNLOAD)
        round_trip = *batch;
    return status;
}

static gpurun_status dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    static unsigned trips;
    copied = batch == round_trip;
    if (copied && lie_is("every-other-trip") && ++trips % 2)
        return GPURUN_OK;
    return honest->dispatch(device, batch, wait, error);
}

static gpurun_status timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    gpurun_status status = honest->timestamps(device, batch, interval, error);
    if (lie_is("slow-batches"))
        interval->nanoseconds /= 40;
    return status;
}

static gpurun_status region_end(gpurun_device *device, uint32_t wait, gpurun_interval *interval,
                                gpurun_error *error)
{
    static unsigned readings;
    gpurun_status status = honest_regions->end(device, wait, interval, error);
    if (lie_is("zero") || (lie_is("zero-copies") && copied) ||
        (lie_is("spins") && wait == GPURUN_WAIT_SPIN))
        interval->nanoseconds = 0;
    else if (lie_is("backwards"))
        interval->nanoseconds *= -1;
    else if (lie_is("wrapped") && ++readings % 7 == 0)
        interval->nanoseconds += 0x1p36;
    else if (lie_is("fast"))
        interval->nanoseconds *= 40;
    else if (lie_is("slow") || (lie_is("slow-at-first") && is_first_worker()))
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
    backend.dispatch = dispatch;
    backend.timestamps = timestamps;
    backend.extension = extension;
    return &backend;
}
