/* The CPU plugin posing as a GPU that misbehaves as the environment says:
 *
 *   SCRIPT_FAULT   what goes wrong; see misbehave, timestamps, upload and download
 *   SCRIPT_AT      load, enumerate, open, exit, compile, shared (such a buffer is made), or, once a
 *                  buffer of SCRIPT_BYTES is made, case (a dispatch) or free
 *   SCRIPT_LATCH   a file; once the fault has struck, every later worker fails at open
 *   SCRIPT_LOG     a file that takes lines for each opening and each large allocation
 *   SCRIPT_PACE    a file that takes the microsecond of each dispatch on the host's clock
 *   SCRIPT_KERNELS a file that takes the process of each compilation, which it says it caches
 *   SCRIPT_GPUS    "KIND@PCI ..." of the devices to list
 */
#include <gpurun/backend.h>

#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define GUARD_BYTES UINT64_C(4096)

static const gpurun_backend *cpu;
static gpurun_backend table;
static bool armed;
static gpurun_buffer *last_buffer;
static uint64_t last_bytes;
static double busy_since; /* the first dispatch after the last download; 0 before it */
static bool timed;        /* the batch in flight */
static gpurun_batch *last_timed;
static gpurun_batch *last_download; /* the newest batch that begins with one */
static bool copy_runs, copy_owed;   /* a copy whose wait ends early delays the next download */

enum { PRICED = 16 };
typedef struct batch_price {
    const gpurun_batch *batch;
    double us;
} batch_price;
static batch_price priced[PRICED]; /* the newest */
static size_t priced_count;
static double owed_us;

static bool says(const char *variable, const char *value)
{
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

static bool fault_is(const char *name)
{
    return says("SCRIPT_FAULT", name);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void append(const char *variable, const char *what, uint64_t number)
{
    const char *path = getenv(variable);
    FILE *out = path ? fopen(path, "a") : NULL;
    if (out) {
        fprintf(out, "%s %llu\n", what, (unsigned long long)number);
        fclose(out);
    }
}

static gpurun_status refuse(gpurun_status status, const char *message, gpurun_error *error)
{
    if (error)
        snprintf(error->text, error->capacity, "%s", message);
    return status;
}

static gpurun_status misbehave(const char *moment, gpurun_error *error)
{
    if (!says("SCRIPT_AT", moment))
        return GPURUN_OK;
    append("SCRIPT_LATCH", "struck", 1);
    if (fault_is("crash")) {
        signal(SIGSEGV, SIG_DFL); /* past a sanitizer's handler */
        raise(SIGSEGV);
    } else if (fault_is("abort")) {
        fputs("driver: assertion failed\n", stderr);
        abort();
    } else if (fault_is("hang")) {
        signal(SIGTERM, SIG_IGN);
        for (;;)
            pause();
    } else if (fault_is("noise")) {
        puts("driver noise \x1b[2J{");
    } else if (fault_is("garble")) {
        if (write(3, "nonsense\n", 9) < 0)
            abort();
    } else if (fault_is("lost")) {
        return refuse(GPURUN_DEVICE_LOST, "the card fell off the bus", error);
    } else if (fault_is("memory")) {
        return refuse(GPURUN_OUT_OF_MEMORY, "the card is full", error);
    }
    return GPURUN_OK;
}

static void at_exit(void)
{
    misbehave("exit", NULL);
}

static const gpurun_properties *same_device(void *context)
{
    return context;
}

static gpurun_status enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    gpurun_status status = misbehave("enumerate", error);
    const char *wanted = getenv("SCRIPT_GPUS");
    char *devices = strdup(wanted ? wanted : "discrete@0000:01:00.0");
    char *rest = devices;
    for (char *kind; status == GPURUN_OK && (kind = strsep(&rest, " "));) {
        const gpurun_properties *device = list->add(list->context);
        status = cpu->enumerate(&(gpurun_device_list){(void *)device, same_device}, error);
        char *pci = kind;
        strsep(&pci, "@");
        char name[64];
        snprintf(name, sizeof name, "Scripted %s", kind);
        device->set(device->context, "name", name);
        device->set(device->context, "kind", strcmp(kind, "software") ? "gpu" : "software");
        device->set(device->context, "integrated", strcmp(kind, "integrated") ? "0" : "1");
        device->set(device->context, "pci", pci);
        device->set(device->context, "driver", kind);
        device->set(device->context, "watchdog_ms", fault_is("watchdog") ? "400" : "0");
        if (strcmp(kind, "ancient") == 0)
            device->set(device->context, "unusable", "the driver is too old");
        if (fault_is("caching"))
            device->set(device->context, "caches_uploads", "1");
        device->set(device->context, "caches_kernels", getenv("SCRIPT_KERNELS") ? "1" : "0");
        if (fault_is("lingering"))
            device->set(device->context, "overlap_lingers", "1");
    }
    free(devices);
    return status;
}

/* The wrapped plugin would put its own name and kind back. */
static void set_unless_identity(void *context, const char *key, const char *value)
{
    const gpurun_properties *changes = context;
    if (strcmp(key, "name") != 0 && strcmp(key, "kind") != 0)
        changes->set(changes->context, key, value);
}

static gpurun_status open_device(const gpurun_device_desc *desc, const gpurun_properties *changes,
                                 gpurun_device **device, gpurun_error *error)
{
    append("SCRIPT_LOG", "open", (uint64_t)getpid());
    append("SCRIPT_LOG", "device", desc->index);
    const char *latch = getenv("SCRIPT_LATCH");
    if (latch && access(latch, F_OK) == 0)
        return refuse(GPURUN_FAILED, "the card is gone for good", error);
    gpurun_status status = misbehave("open", error);
    gpurun_device_desc first = *desc;
    first.index = 0;
    gpurun_properties filtered = {(void *)changes, set_unless_identity};
    return status ? status : cpu->open(&first, &filtered, device, error);
}

static gpurun_status alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    const char *trigger = getenv("SCRIPT_BYTES");
    if (desc->bytes > 2 * GUARD_BYTES)
        append("SCRIPT_LOG", "alloc", desc->bytes - 2 * GUARD_BYTES);
    armed = !trigger || desc->bytes == strtoull(trigger, NULL, 10) + 2 * GUARD_BYTES;
    if (says("SCRIPT_AT", "shared") && desc->memory == GPURUN_MEMORY_SHARED)
        misbehave("shared", error);
    gpurun_status status = cpu->alloc(device, desc, buffer, host, error);
    last_buffer = status ? NULL : *buffer;
    last_bytes = desc->bytes;
    return status;
}

/* A slow card: 0.2 ms a command, and 10 ns for each byte of a launch's first buffer or a copy. */
static void price(const gpurun_batch_desc *desc, gpurun_batch *batch)
{
    double us = 0;
    for (uint32_t i = 0; i < desc->command_count; i++) {
        const gpurun_command *one = gpurun_command_at(desc->commands, i);
        us += 200 + 0.01 * (double)(one->arg_count ? one->args->span.bytes : one->source.bytes);
    }
    priced[priced_count++ % PRICED] = (batch_price){batch, us * desc->repeat};
}

static double price_of(const gpurun_batch *batch)
{
    for (size_t back = 1; back <= PRICED && back <= priced_count; back++)
        if (priced[(priced_count - back) % PRICED].batch == batch)
            return priced[(priced_count - back) % PRICED].us;
    return 0;
}

static gpurun_status dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    gpurun_status status = armed ? misbehave("case", error) : GPURUN_OK;
    timed = batch == last_timed;
    owed_us += fault_is("watchdog") ? price_of(batch) : 0;
    if (!last_timed)
        append("SCRIPT_PACE", wait == GPURUN_WAIT_BLOCK ? "block" : "spin",
               (uint64_t)(now() * 1e6));
    busy_since = busy_since > 0 ? busy_since : now();
    if (fault_is("overrun") && last_buffer) {
        const float stray = 1;
        cpu->upload(device, &(gpurun_span){last_buffer, last_bytes - GUARD_BYTES + 8, sizeof stray},
                    &stray, error);
    }
    if (fault_is("early") && batch == last_download)
        return status;
    copy_owed = copy_runs && batch == last_download;
    copy_runs = batch != last_download;
    return status ? status : cpu->dispatch(device, batch, wait, error);
}

static gpurun_status batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **batch, gpurun_error *error)
{
    bool idle = (fault_is("idle-replay") && desc->mode == GPURUN_MODE_REPLAY) ||
                (fault_is("idle-timed") && (desc->flags & GPURUN_BATCH_TIMED));
    if (fault_is("no-gate") && (desc->flags & GPURUN_BATCH_GATED))
        return refuse(GPURUN_UNSUPPORTED, "no gate", error);
    if (fault_is("no-timed-queue") && (desc->flags & GPURUN_BATCH_TIMED))
        return refuse(GPURUN_UNSUPPORTED, "no profiling queue", error);
    if (!idle || !last_buffer) {
        gpurun_status status = cpu->batch_create(device, desc, batch, error);
        if (!status)
            price(desc, *batch);
        if (!status && (desc->flags & GPURUN_BATCH_TIMED))
            last_timed = *batch;
        if (!status && desc->commands->kind == GPURUN_COMMAND_DOWNLOAD)
            last_download = *batch;
        return status;
    }
    /* It reads a word of a guard, which changes nothing. */
    static uint32_t sink;
    static gpurun_command nothing;
    nothing = (gpurun_command){.size = sizeof nothing,
                               .kind = GPURUN_COMMAND_DOWNLOAD,
                               .source = {last_buffer, 0, sizeof sink},
                               .host = &sink};
    gpurun_batch_desc changed = *desc;
    changed.commands = &nothing;
    changed.command_count = 1;
    return cpu->batch_create(device, &changed, batch, error);
}

static gpurun_status kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **kernel, gpurun_error *error)
{
    append("SCRIPT_KERNELS", desc->entry, (uint64_t)getpid());
    if (!last_buffer && strstr(desc->entry, "gemm"))
        misbehave("compile", NULL);
    return cpu->kernel_create(device, desc, kernel, error);
}

static void free_buffer(gpurun_device *device, gpurun_buffer *buffer)
{
    if (armed)
        misbehave("free", NULL);
    if (buffer == last_buffer)
        last_buffer = NULL;
    cpu->free(device, buffer);
}

static gpurun_status sync_device(gpurun_device *device, uint32_t wait, gpurun_error *error)
{
    /* As on a GPU, the time passes in the wait. */
    const double us = owed_us;
    owed_us = 0;
    if (us > 400e3)
        return refuse(GPURUN_DEVICE_LOST, "the system reset the card", error);
    if (us > 0)
        usleep((useconds_t)us);
    if (fault_is("timer-slow") || fault_is("timer-true"))
        usleep(4000);
    if (fault_is("early-copy") && copy_owed)
        usleep(100000);
    if (fault_is("slowing"))
        usleep(timed ? 100000 : 2000);
    return cpu->sync(device, wait, error);
}

static gpurun_status timestamps(gpurun_device *device, gpurun_batch *batch,
                                gpurun_interval *interval, gpurun_error *error)
{
    gpurun_status status = cpu->timestamps(device, batch, interval, error);
    if (fault_is("starved"))
        interval->flags = GPURUN_INTERVAL_STARVED;
    if (fault_is("no-stamps"))
        status = refuse(GPURUN_UNSUPPORTED, "no profiling info", error);
    else if (fault_is("timer-zero"))
        interval->nanoseconds = 0;
    else if (fault_is("timer-backwards"))
        interval->nanoseconds *= -1;
    else if (fault_is("timer-wrapped"))
        interval->nanoseconds += 0x1p36;
    else if (fault_is("timer-nan"))
        interval->nanoseconds = NAN;
    else if (fault_is("timer-fast"))
        interval->nanoseconds *= 40;
    else if (fault_is("timer-slow"))
        interval->nanoseconds = 4e6 / 40;
    else if (fault_is("timer-true"))
        interval->nanoseconds = 4e6;
    else if (fault_is("slowing"))
        interval->nanoseconds = 1e8;
    return status;
}

static gpurun_status upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error)
{
    if (!fault_is("tf32") || target->bytes <= GUARD_BYTES)
        return cpu->upload(device, target, host, error);
    uint32_t *rounded = malloc(target->bytes);
    if (!rounded)
        return refuse(GPURUN_OUT_OF_MEMORY, "no memory to round in", error);
    for (size_t i = 0; i < target->bytes / 4; i++)
        rounded[i] = (((const uint32_t *)host)[i] + 0x1000) & ~0x1fffU;
    gpurun_status status = cpu->upload(device, target, rounded, error);
    free(rounded);
    return status;
}

static gpurun_status download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error)
{
    gpurun_status status = cpu->download(device, source, host, error);
    if (fault_is("dozing")) {
        usleep(50000);
        busy_since = 0;
    }
    bool first_piece = source->offset == GUARD_BYTES && source->bytes > GUARD_BYTES;
    if (fault_is("one-percent") && first_piece) {
        /* One of ordinary size: a 1% change to a value near zero is within rounding. */
        float *value = host;
        while (fabsf(*value) < 10 || fabsf(*value) > 15)
            value++;
        *value *= 1.01F;
    }
    return status;
}

/* A dozing card needs 0.3 s of work to reach its clock, and a modest one never does. A capped one
 * is always at its power limit, and a sagging one from its first timed batch on. */
static gpurun_status read_clock(gpurun_device *device, gpurun_reading *reading, gpurun_error *error)
{
    (void)device;
    (void)error;
    bool awake = busy_since > 0 && now() > busy_since + 0.3;
    reading->max_clock_mhz = 2000;
    reading->clock_mhz = fault_is("modest") ? 1500 : awake ? 2000 : 400;
    if (fault_is("capped") || (fault_is("sagging") && last_timed)) {
        reading->clock_mhz = 1500;
        reading->throttles = GPURUN_THROTTLE_POWER;
    } else if (fault_is("sagging")) {
        reading->clock_mhz = 1980;
    }
    return GPURUN_OK;
}

static const void *extension(gpurun_device *device, const char *name)
{
    static const gpurun_monitor monitor = {.size = sizeof monitor, .read = read_clock};
    bool has_monitor =
        fault_is("dozing") || fault_is("modest") || fault_is("capped") || fault_is("sagging");
    return has_monitor && strcmp(name, GPURUN_EXT_MONITOR) == 0 ? &monitor
                                                                : cpu->extension(device, name);
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    misbehave("load", NULL);
    atexit(at_exit);
    const gpurun_backend *(*entry)(const gpurun_host *);
    *(void **)&entry = dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "gpurun_backend_v1");
    cpu = entry(host);
    table = *cpu;
    table.name = "scripted";
    table.enumerate = enumerate;
    table.open = open_device;
    table.alloc = alloc;
    table.free = free_buffer;
    table.kernel_create = kernel_create;
    table.upload = upload;
    table.download = download;
    table.batch_create = batch_create;
    table.dispatch = dispatch;
    table.sync = sync_device;
    table.timestamps = timestamps;
    table.extension = extension;
    return &table;
}
