#include "suites/peak_loop.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"

#include <inttypes.h>
#include <string.h>

/* Long enough to hide the launch, and twice this is far too short for a display's watchdog. */
#define ENOUGH_NS 2.8e6
#define PIECE_LANES MIB

static uint32_t word_of(const element_type *type, double value)
{
    uint32_t word = 0;
    for (size_t at = 0; at < sizeof word; at += type->block_bytes)
        type->encode(type, &value, (char *)&word + at);
    return word;
}

/* Whole numbers that stay exact, so that rounding and fusing can't change the answer, while a
 * step or a trip that is left out does. */
static bool create(const device_traits *traits, const element_type *type, bool on_matrices,
                   uint64_t seed, peak_loop *loop, fault *why)
{
    peak_launch *launch = &loop->launch;
    if (!peak_choose(traits, type, on_matrices, launch, why))
        return false;
    loop->is_integer = type->kind != 'f';
    uint64_t stream = random_stream(seed, 0);
    for (size_t i = 0; i < COUNT_OF(loop->seeds); i++) {
        uint32_t bits = (uint32_t)random_bits(stream, i);
        /* Odd factors lose no bits, so the integer recurrence never settles. */
        loop->seeds[i] = loop->is_integer ? bits | 1 : 1 + bits % 512;
    }
    uint32_t bits = (uint32_t)random_stream(seed, 1);
    launch->a = type == ELEMENT_F16 ? -1 : 1;
    launch->b = (int32_t)(loop->is_integer ? (bits >> 1 & ~3U) | 2 : 1 + bits % 127);
    launch->c = launch->b + 1;
    if (on_matrices) {
        loop->product = 1 + bits % 3;
        launch->a = (int32_t)word_of(type, 1);
        launch->b = (int32_t)word_of(type, loop->product);
        launch->c = (int32_t)(bits % 127);
    }
    return true;
}

bool peak_loop_create(const device_traits *traits, const element_type *type, uint64_t seed,
                      peak_loop *loop, fault *why)
{
    return create(traits, type, false, seed, loop, why);
}

static uint32_t terms_of_a_lane(const peak_launch *launch)
{
    return launch->trips * launch->steps * launch->chains * launch->terms;
}

double peak_loop_operations(const peak_loop *loop)
{
    const peak_launch *launch = &loop->launch;
    return 2.0 * launch->groups * launch->lanes_per_group * terms_of_a_lane(launch);
}

static uint32_t dot_of_bytes(uint32_t a, uint32_t b)
{
    int32_t sum = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
        sum += (int8_t)(a >> shift) * (int8_t)(b >> shift);
    return (uint32_t)sum;
}

/* Only the integers need simulating. */
static void run_integers(const peak_loop *loop, uint32_t x[][PEAK_SEED_LANES])
{
    const uint32_t b = (uint32_t)loop->launch.b;
    for (uint32_t step = 0; step < loop->launch.trips * loop->launch.steps; step++) {
        for (uint32_t j = 0; j < loop->launch.chains; j++) {
            const uint32_t *next = x[(j + 1) % loop->launch.chains];
            for (size_t lane = 0; lane < PEAK_SEED_LANES; lane++)
                x[j][lane] = loop->launch.terms > 1 ? x[j][lane] + dot_of_bytes(next[lane], b)
                                                    : x[j][lane] * next[lane] + b;
        }
    }
}

/* What lanes 0 to 63 must write; later lanes repeat them. */
static void expect(const peak_loop *loop, uint32_t expected[PEAK_SEED_LANES])
{
    if (loop->launch.on_matrices) {
        for (size_t lane = 0; lane < PEAK_SEED_LANES; lane++)
            expected[lane] = loop->seeds[lane] + terms_of_a_lane(&loop->launch) * loop->product;
        return;
    }
    uint32_t x[PEAK_MAX_CHAINS][PEAK_SEED_LANES];
    memcpy(x, loop->seeds, sizeof x);
    uint32_t gain = 0;
    if (loop->is_integer)
        run_integers(loop, x);
    else if (loop->launch.a == 1)
        gain = loop->launch.trips *
               ((loop->launch.steps - 1) * (uint32_t)loop->launch.b + (uint32_t)loop->launch.c);
    else
        gain = loop->launch.trips * (uint32_t)(loop->launch.c - loop->launch.b);
    for (size_t lane = 0; lane < PEAK_SEED_LANES; lane++) {
        expected[lane] = 0;
        for (uint32_t j = 0; j < loop->launch.chains; j++)
            expected[lane] += x[j][lane] + gain;
    }
}

bool peak_loop_check(device *dev, const peak_loop *loop, region sums, fault *why)
{
    uint32_t expected[PEAK_SEED_LANES];
    expect(loop, expected);
    uint64_t lanes = sums.span.bytes / sizeof *expected;
    uint32_t *found = memory_scratch(size_min(lanes, PIECE_LANES) * sizeof *found);
    bool ok = true;
    for (uint64_t first = 0; ok && first < lanes; first += PIECE_LANES) {
        size_t count = size_min(lanes - first, PIECE_LANES);
        ok = region_read(dev, region_part(sums, first * sizeof *found, count * sizeof *found),
                         found, why);
        for (size_t i = 0; ok && i < count; i++)
            if (found[i] != expected[i % PEAK_SEED_LANES])
                ok = fault_wrong(why, "mismatch",
                                 "lane %" PRIu64 " of the multiply-add loop ends at %" PRIu32
                                 ", not %" PRIu32,
                                 first + i, found[i], expected[i % PEAK_SEED_LANES]);
    }
    return ok;
}

static bool size_launch(experiment *exp, peak_launch *launch, const program_buffer *seeds,
                        fault *why)
{
    const device_traits *traits = &exp->device->traits;
    uint64_t groups = json_get_count(exp->decided, "groups");
    uint64_t trips = json_get_count(exp->decided, "trips");
    if (!groups || !trips) {
        peak_plan_sizes(traits, *launch, &exp->candidates);
        const candidate *sized =
            tune(exp->device, &exp->candidates, (tuning){&seeds, .enough_ns = ENOUGH_NS}, why);
        if (!sized)
            return false;
        groups = sized->program.steps[0].groups[0];
        trips = sized->program.steps[0].args[PEAK_ARG_TRIPS].value;
    }
    peak_set_size(traits, launch, groups, trips);
    return true;
}

static bool prepare(experiment *exp, const element_type *type, bool on_matrices, peak_loop *loop,
                    fault *why)
{
    if (!create(&exp->device->traits, type, on_matrices, exp->seed, loop, why))
        return false;
    const program_buffer *seeds =
        experiment_buffer(exp, (program_buffer){"the seeds", .bytes = sizeof loop->seeds}, why);
    if (!seeds || !region_write(exp->device, seeds->region, loop->seeds, why) ||
        !size_launch(exp, &loop->launch, seeds, why))
        return false;
    program_buffer sums = {"the sums", .bytes = peak_out_bytes(&loop->launch), .output = true};
    loop->sums = experiment_buffer(exp, sums, why);
    if (!loop->sums)
        return false;
    peak_add_step(&exp->program, &loop->launch, arg_buffer(seeds), arg_buffer(loop->sums));
    return program_compile(exp->device, &exp->program, NULL, why);
}

bool peak_loop_prepare(experiment *exp, const element_type *type, peak_loop *loop, fault *why)
{
    return prepare(exp, type, false, loop, why);
}

bool peak_loop_prepare_matrices(experiment *exp, const element_type *type, peak_loop *loop,
                                fault *why)
{
    peak_note_emulation(exp);
    return prepare(exp, type, true, loop, why);
}

void peak_note_emulation(experiment *exp)
{
    if (!exp->device->traits.is_gpu)
        row_note(&exp->row, "emulated_matrices",
                 "the driver emulates matrices: this is not the speed of matrix units");
}

const char *peak_tensor_name(const element_type *type)
{
    static const char *const names[] = {PEAK_TENSOR "f16", PEAK_TENSOR "bf16", PEAK_TENSOR "i8",
                                        PEAK_TENSOR "f8"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i] + strlen(PEAK_TENSOR), type->name) == 0)
            return names[i];
    return NULL;
}
