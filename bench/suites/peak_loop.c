#include "suites/peak_loop.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Long enough to hide the launch, and far too short for a display's watchdog. */
#define TARGET_SECONDS 4e-3
/* Enough that loading the seeds and storing the sums cost nothing beside the loop. */
#define FIRST_TRIPS 64
/* Half precision holds whole numbers up to 2048. Seeds and steps take some of them. */
#define MAX_TRIPS 1024
#define MAX_LANES (16 * MIB)
#define PIECE_LANES MIB

/* ---- Choosing the kernel ---- */

/* How early the row's best format comes among the device's; SIZE_MAX if it has none of them. */
static size_t format_rank(const kernel_row *row, const char *formats)
{
    size_t rank = 0;
    for (char format[64]; text_next_word(&formats, format, sizeof format); rank++) {
        for (const kernel_image *image = row->images; image && image->format; image++) {
            if (text_equal(image->format, format))
                return rank;
        }
    }
    return SIZE_MAX;
}

static bool choose_row(const device *dev, const char *type, const kernel_row **best, fault *why)
{
    char entry[16];
    snprintf(entry, sizeof entry, "peak_%s", type);
    fault_set(why, OUTCOME_SKIPPED, "unsupported", "the device has no %s arithmetic", type);
    *best = NULL;
    for (size_t i = 0; catalog_at(i); i++) {
        const kernel_row *row = catalog_at(i);
        fault refusal;
        if (!text_equal(row->entry, entry) || !device_traits_allow(&dev->traits, row, &refusal))
            continue;
        if (!*best ||
            format_rank(row, dev->traits.formats) < format_rank(*best, dev->traits.formats))
            *best = row;
    }
    return *best != NULL;
}

/* Whole numbers that stay exact, so that rounding and fusing can't change the answer, while a
 * step or a trip that is left out does. */
static void choose_values(peak_loop *loop, uint64_t seed)
{
    uint64_t stream = random_stream(seed, 0);
    for (size_t i = 0; i < COUNT_OF(loop->seeds); i++) {
        uint32_t bits = (uint32_t)random_bits(stream, i);
        /* Odd factors lose no bits, so the integer recurrence never settles. */
        loop->seeds[i] = loop->is_integer ? bits | 1 : 1 + bits % 512;
    }
    uint32_t bits = (uint32_t)random_stream(seed, 1);
    loop->a = loop->is_half ? -1 : 1;
    loop->b = (int32_t)(loop->is_integer ? (bits >> 1 & ~3U) | 2 : 1 + bits % 127);
    loop->c = loop->b + 1;
}

bool peak_loop_create(device *dev, const char *type, uint64_t seed, peak_loop *loop, fault *why)
{
    const kernel_row *row;
    if (!choose_row(dev, type, &row, why))
        return false;
    *loop = (peak_loop){.row = row,
                        .is_integer = text_equal(type, "i32"),
                        .is_half = text_equal(type, "f16"),
                        .chains = catalog_constant(row, "CHAINS"),
                        .steps = catalog_constant(row, "STEPS"),
                        .lanes_per_group = row->group[0] * catalog_constant(row, "LANES"),
                        .groups = 1,
                        .trips = 1};
    choose_values(loop, seed);
    return device_kernel(dev, row, &loop->kernel, why);
}

/* ---- Launching ---- */

static uint64_t lanes_of(const peak_loop *loop)
{
    return (uint64_t)loop->groups * loop->lanes_per_group;
}

uint64_t peak_loop_out_bytes(const peak_loop *loop)
{
    return lanes_of(loop) * sizeof(uint32_t);
}

double peak_loop_operations(const peak_loop *loop)
{
    return 2.0 * (double)lanes_of(loop) * loop->trips * loop->steps * loop->chains;
}

void peak_loop_record(const peak_loop *loop, command_list *commands)
{
    const gpurun_arg args[] = {
        {.kind = GPURUN_ARG_BUFFER, .span = loop->seeds_span},
        {.kind = GPURUN_ARG_BUFFER, .span = loop->out_span},
        {.kind = GPURUN_ARG_VALUE, .bytes = sizeof loop->trips, .value = &loop->trips},
        {.kind = GPURUN_ARG_VALUE, .bytes = sizeof loop->a, .value = &loop->a},
        {.kind = GPURUN_ARG_VALUE, .bytes = sizeof loop->b, .value = &loop->b},
        {.kind = GPURUN_ARG_VALUE, .bytes = sizeof loop->c, .value = &loop->c},
    };
    commands_add(commands, (gpurun_command){.kind = GPURUN_COMMAND_LAUNCH,
                                            .kernel = loop->kernel,
                                            .args = args,
                                            .arg_count = COUNT_OF(args),
                                            .groups = {loop->groups, 1, 1},
                                            .group = {loop->row->group[0], 1, 1}});
}

/* ---- Checking ---- */

/* Only the integers need simulating. */
static void run_integers(const peak_loop *loop, uint32_t x[][PEAK_SEED_LANES])
{
    for (uint32_t step = 0; step < loop->trips * loop->steps; step++) {
        for (uint32_t j = 0; j < loop->chains; j++) {
            const uint32_t *next = x[(j + 1) % loop->chains];
            for (size_t lane = 0; lane < PEAK_SEED_LANES; lane++)
                x[j][lane] = x[j][lane] * next[lane] + (uint32_t)loop->b;
        }
    }
}

void peak_loop_expect(const peak_loop *loop, uint32_t expected[PEAK_SEED_LANES])
{
    uint32_t x[PEAK_MAX_CHAINS][PEAK_SEED_LANES];
    memcpy(x, loop->seeds, sizeof x);
    uint32_t gain = 0;
    if (loop->is_integer)
        run_integers(loop, x);
    else if (loop->a == 1)
        gain = loop->trips * ((loop->steps - 1) * (uint32_t)loop->b + (uint32_t)loop->c);
    else
        gain = loop->trips * (uint32_t)(loop->c - loop->b);
    for (size_t lane = 0; lane < PEAK_SEED_LANES; lane++) {
        expected[lane] = 0;
        for (uint32_t j = 0; j < loop->chains; j++)
            expected[lane] += x[j][lane] + gain;
    }
}

bool peak_loop_compare(const uint32_t *expected, const uint32_t *found, uint64_t first,
                       size_t count, fault *why)
{
    for (size_t i = 0; i < count; i++) {
        if (found[i] != expected[i % PEAK_SEED_LANES])
            return fault_wrong(why, "mismatch",
                               "lane %" PRIu64 " of the multiply-add loop ends at %" PRIu32
                               ", not %" PRIu32,
                               first + i, found[i], expected[i % PEAK_SEED_LANES]);
    }
    return true;
}

bool peak_loop_verify(experiment *exp, const peak_loop *loop, fault *why)
{
    uint32_t expected[PEAK_SEED_LANES];
    peak_loop_expect(loop, expected);
    uint64_t lanes = lanes_of(loop);
    uint32_t *piece = memory_zeroed(size_min(lanes, PIECE_LANES), sizeof *piece);
    bool ok = true;
    for (uint64_t first = 0; ok && first < lanes; first += PIECE_LANES) {
        size_t count = size_min(lanes - first, PIECE_LANES);
        gpurun_span part = span_part(loop->out_span, first * sizeof *piece, count * sizeof *piece);
        ok = device_download(exp->device, part, piece, why) &&
             peak_loop_compare(expected, piece, first, count, why);
    }
    free(piece);
    return ok;
}

/* ---- Sizing ---- */

/* The best of three runs: the first may compile, and any may be disturbed. */
static bool time_launch(device *dev, peak_loop *loop, double *seconds, fault *why)
{
    if (!device_alloc(dev, peak_loop_out_bytes(loop), GPURUN_MEMORY_DEVICE, &loop->out_span, NULL,
                      why))
        return false;
    stopwatch watch = {0};
    peak_loop_record(loop, &watch.commands);
    bool ok = stopwatch_ready(dev, &watch, (batch_options){0}, why);
    *seconds = INFINITY;
    for (int i = 0; ok && i < 3; i++) {
        sample times = {0};
        ok = stopwatch_run(dev, &watch, GPURUN_WAIT_SPIN, &times, why);
        *seconds = fmin(*seconds, times.host_ns / 1e9);
    }
    stopwatch_clear(dev, &watch);
    device_free(dev, loop->out_span.buffer);
    return ok;
}

/* Groups grow first, in multiples of the compute units, so that all units finish together. */
static bool size_launch(device *dev, const json_t *decided, peak_loop *loop, fault *why)
{
    const device_traits *traits = &dev->traits;
    uint64_t max_lanes =
        size_min(MAX_LANES, size_min(traits->max_binding_bytes, traits->max_buffer_bytes / 2) /
                                sizeof(uint32_t));
    uint64_t max_groups =
        size_max(1, size_min(max_lanes / loop->lanes_per_group, traits->max_groups[0]));
    /* Half the limit, in case the driver counts more than the trips. */
    uint64_t max_trips = size_max(1, size_min(MAX_TRIPS, traits->max_loop_iterations / 2));
    loop->groups = (uint32_t)size_min(json_get_count(decided, "groups"), max_groups);
    loop->trips = (uint32_t)size_min(json_get_count(decided, "trips"), max_trips);
    if (loop->groups && loop->trips)
        return true;
    uint64_t units = traits->compute_units ? traits->compute_units : 16;
    loop->groups = (uint32_t)size_min(units, max_groups);
    loop->trips = (uint32_t)size_min(FIRST_TRIPS, max_trips);
    for (;;) {
        double seconds;
        if (!time_launch(dev, loop, &seconds, why))
            return false;
        if (seconds >= TARGET_SECONDS * 0.7)
            return true;
        uint64_t factor = seconds < TARGET_SECONDS / 8 ? 4 : 2;
        if (loop->groups * factor <= max_groups)
            loop->groups *= (uint32_t)factor;
        else if (loop->trips < max_trips)
            loop->trips = (uint32_t)size_min(loop->trips * factor, max_trips);
        else
            return true;
    }
}

bool peak_loop_prepare(experiment *exp, const char *type, peak_loop *loop, fault *why)
{
    region seeds;
    region out;
    region_request request = {.name = "the seeds", .bytes = sizeof loop->seeds};
    if (!peak_loop_create(exp->device, type, exp->seed, loop, why) ||
        !experiment_region(exp, request, &seeds, why) ||
        !region_write(exp, &seeds, 0, sizeof loop->seeds, loop->seeds, why))
        return false;
    loop->seeds_span = seeds.span;
    if (!size_launch(exp->device, exp->decided, loop, why))
        return false;
    request =
        (region_request){.name = "the sums", .bytes = peak_loop_out_bytes(loop), .output = true};
    if (!experiment_region(exp, request, &out, why))
        return false;
    loop->out_span = out.span;
    return true;
}
