/* The CPU plugin with known costs, charged to stopped_clock.c's clock. It is built twice: as
 * "host", a CPU, and as "card", a GPU. PRICES_host and PRICES_card each hold, in microseconds:
 *
 *   wait launch copy copied-byte kernel-byte cache-bytes byte-past-the-cache
 *
 * PRICES_NOISE is the standard deviation of a batch's cost, as a fraction; PRICES_SEED seeds it.
 * PRICES_WORKER_NOISE is that of a whole worker's pace.
 * PRICES_WORKERS is a file in which the workers are counted.
 */
#include <gpurun/backend.h>

#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WAIT, LAUNCH, COPY, COPIED_BYTE, KERNEL_BYTE, CACHE_BYTES, UNCACHED_BYTE, PRICES };

typedef struct priced_batch {
    gpurun_batch *inner;
    double microseconds;
} priced_batch;

static const gpurun_backend *cpu;
static gpurun_backend table;
static double prices[PRICES];
static double noise, pace;
static unsigned short noise_state[3];
static uint64_t *clock_ns;

/* So that each worker has noise of its own, and the same in every run of a test. */
static unsigned worker_number(void)
{
    FILE *count = fopen(getenv("PRICES_WORKERS"), "a");
    fputc('.', count);
    long number = ftell(count);
    fclose(count);
    return (unsigned)number;
}

static double normal(void)
{
    return sqrt(-2 * log(1 - erand48(noise_state))) * cos(2 * M_PI * erand48(noise_state));
}

static double price_of(const gpurun_command *command)
{
    if (command->kind != GPURUN_COMMAND_LAUNCH)
        return prices[COPY] + prices[COPIED_BYTE] * fmax((double)command->source.bytes,
                                                         (double)command->target.bytes);
    double bytes = 0;
    for (uint32_t i = 0; i < command->arg_count; i++)
        if (command->args[i].kind == GPURUN_ARG_BUFFER)
            bytes += (double)command->args[i].span.bytes;
    double uncached = prices[CACHE_BYTES] > 0 ? fmax(0, bytes - prices[CACHE_BYTES]) : 0;
    return prices[LAUNCH] + prices[KERNEL_BYTE] * (bytes - uncached) +
           prices[UNCACHED_BYTE] * uncached;
}

static gpurun_status batch_create(gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **batch, gpurun_error *error)
{
    priced_batch *made = calloc(1, sizeof *made);
    gpurun_status status =
        made ? cpu->batch_create(device, desc, &made->inner, error) : GPURUN_OUT_OF_MEMORY;
    if (status != GPURUN_OK) {
        free(made);
        return status;
    }
    for (uint32_t i = 0; i < desc->command_count; i++)
        made->microseconds += desc->repeat * price_of(gpurun_command_at(desc->commands, i));
    *batch = (gpurun_batch *)made;
    return GPURUN_OK;
}

static void batch_destroy(gpurun_device *device, gpurun_batch *batch)
{
    if (batch)
        cpu->batch_destroy(device, ((priced_batch *)batch)->inner);
    free(batch);
}

static gpurun_status dispatch(gpurun_device *device, gpurun_batch *batch, uint32_t wait,
                              gpurun_error *error)
{
    const priced_batch *priced = (priced_batch *)batch;
    *clock_ns +=
        (uint64_t)(1e3 * (prices[WAIT] + priced->microseconds) * pace * exp(noise * normal()));
    return cpu->dispatch(device, priced->inner, wait, error);
}

static void set_property(void *context, const char *key, const char *value)
{
    const gpurun_properties *inner = context;
    if (strcmp(key, "kind") == 0 && strcmp(NAME, "card") == 0)
        value = "software";
    if (strcmp(key, "timer_sources") != 0)
        inner->set(inner->context, key, value);
}

static const gpurun_properties *add_device(void *context)
{
    static gpurun_properties filter = {NULL, set_property};
    const gpurun_device_list *list = context;
    filter.context = (void *)list->add(list->context);
    return &filter;
}

static gpurun_status enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    return cpu->enumerate(&(gpurun_device_list){(void *)list, add_device}, error);
}

/* One thread, since the pool's waits would never end on a stopped clock. */
static gpurun_status open_device(const gpurun_device_desc *desc, const gpurun_properties *changes,
                                 gpurun_device **device, gpurun_error *error)
{
    gpurun_device_desc alone = *desc;
    alone.options = &(gpurun_pair){"threads", "1"};
    alone.option_count = 1;
    return cpu->open(&alone, &(gpurun_properties){(void *)changes, set_property}, device, error);
}

static double number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtod(text, NULL) : 0;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    char *text = getenv("PRICES_" NAME);
    clock_ns = dlsym(RTLD_DEFAULT, "stopped_clock_ns");
    if (!text || !clock_ns)
        return NULL;
    *clock_ns = 1;
    for (int i = 0; i < PRICES; i++)
        prices[i] = strtod(text, &text);
    noise = number_in("PRICES_NOISE");
    /* Scrambled, since erand48's streams from neighbouring seeds are alike. */
    srandom((unsigned)number_in("PRICES_SEED") << 20 | worker_number());
    for (int i = 0; i < 3; i++)
        noise_state[i] = (unsigned short)random();
    pace = exp(number_in("PRICES_WORKER_NOISE") * normal());

    const gpurun_backend *(*entry)(const gpurun_host *);
    *(void **)&entry = dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "gpurun_backend_v1");
    cpu = entry(host);
    table = *cpu;
    table.name = NAME;
    table.enumerate = enumerate;
    table.open = open_device;
    table.batch_create = batch_create;
    table.batch_destroy = batch_destroy;
    table.dispatch = dispatch;
    table.extension = NULL;
    return &table;
}
