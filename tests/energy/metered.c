/* The CPU plugin as a GPU that draws 20 W until it first works, and 100 W from then on.
 *
 *   METER       absent: it has none; breaks: it fails once the device has worked;
 *               spoils: downloads are wrong once it has been read
 *   METER_LOG   a file that takes a line for each opening, and for a worker's first reading
 */
#include <gpurun/backend.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const gpurun_backend *cpu;
static double working_since;
static bool was_read;

static bool meter_is(const char *name)
{
    const char *meter = getenv("METER");
    return meter && strcmp(meter, name) == 0;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void log_line(const char *line)
{
    FILE *log = getenv("METER_LOG") ? fopen(getenv("METER_LOG"), "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", line);
        fclose(log);
    }
}

static gpurun_status open_device(const gpurun_device_desc *desc, const gpurun_properties *changes,
                                 gpurun_device **device, gpurun_error *error)
{
    log_line("open");
    changes->set(changes->context, "kind", "gpu");
    return cpu->open(desc, changes, device, error);
}

static gpurun_status dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    if (working_since == 0)
        working_since = now();
    return cpu->dispatch(device, batch, wait, error);
}

static gpurun_status download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error)
{
    gpurun_status status = cpu->download(device, source, host, error);
    if (was_read && meter_is("spoils"))
        memset(host, 1, source->bytes);
    return status;
}

static gpurun_status read_clock(gpurun_device *device, gpurun_reading *reading, gpurun_error *error)
{
    (void)device, (void)reading, (void)error;
    return GPURUN_UNSUPPORTED;
}

static gpurun_status read_energy(gpurun_device *device, double *joules, gpurun_error *error)
{
    (void)device;
    if (!was_read)
        log_line("read");
    was_read = true;
    if (working_since > 0 && meter_is("breaks")) {
        snprintf(error->text, error->capacity, "the counter is gone");
        return GPURUN_FAILED;
    }
    *joules = 20 * now() + (working_since > 0 ? 80 * (now() - working_since) : 0);
    return GPURUN_OK;
}

static const void *extension(gpurun_device *device, const char *name)
{
    static const gpurun_monitor monitor = {sizeof monitor, read_clock, .energy = read_energy};
    return strcmp(name, GPURUN_EXT_MONITOR) == 0 && !meter_is("absent")
               ? &monitor
               : cpu->extension(device, name);
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static gpurun_backend table;
    const gpurun_backend *(*entry)(const gpurun_host *);
    *(void **)&entry = dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "gpurun_backend_v1");
    cpu = entry(host);
    table = *cpu;
    table.name = "metered";
    table.open = open_device;
    table.dispatch = dispatch;
    table.download = download;
    table.extension = extension;
    return &table;
}
