/* One pass over some cases: when to warm up, how long to sample, and whose turn it is. */
#include "runner/tally.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "ops/wake.h"
#include "runner/session.h"

#include <math.h>

#define TURNS 10          /* into which a clock's budget is cut */
#define TURN_SAMPLES 1000 /* at most; sending more would take longer than taking them */
#define MAX_SAMPLES 20000
#define LEAST_SHARE 0.2   /* of a clock's budget, that must pass before its interval counts */
#define SETUP_GRACE_S 2.0 /* on top of `timeout`, for steps in which a driver may compile */
#define IDLE_AFTER_S 0.3  /* a GPU's clocks may have fallen after this long */
#define CLOCK_RISE_S 0.04
#define CORE_RISE_S 0.02 /* a core that has slept is slower for this long */

/* A tally while it has a slot in its worker. */
typedef struct entrant {
    tally *sum;
    target *on;
    const sampling *settings;
    size_t slot;
    struct entrant *host; /* the first of the pass on its device */
    bool worker_broken;   /* kept by the host */
    unsigned pass;
    bool alone; /* on a GPU, with no other case to take turns with */
    bool prepared, device_clock;
    bool shaken;    /* it met a fault after which the worker can't be trusted */
    bool bystander; /* it failed in a worker that another case had broken */
    double unit_s;  /* of one sample, as last seen */
    /* Of the current clock. */
    bool on_device;
    uint64_t taken;
    double spent;
} entrant;

/* Takes over `request`; `reply` may be NULL. */
static bool ask(entrant *one, const char *verb, json_t *request, double timeout, json_t **reply)
{
    json_set_text(request, "do", verb);
    json_set_count(request, "slot", one->slot);
    json_object_set_new(request, "linger", json_boolean(one->alone));
    fault why;
    if (child_ask(one->on->worker, request, timeout, reply, &why))
        return true;
    one->shaken = why.outcome != OUTCOME_SKIPPED && !text_has_word("compile invalid", why.code);
    /* A wrong answer is never excused: it may come from a race that the next try would miss. */
    bool broke = one->shaken && why.outcome == OUTCOME_FAILED;
    one->bystander = broke && one->host->worker_broken;
    one->host->worker_broken |= broke;
    tally_fail(one->sum, &why);
    return false;
}

static double setup_timeout(const entrant *one)
{
    return 2 * one->settings->timeout + SETUP_GRACE_S;
}

static void prepare(entrant *one)
{
    const plan_case *item = one->sum->lane->item;
    json_t *request = json_pack("{sssOsO*}", "suite", item->suite->name, "params", item->params,
                                "attachment", item->attachment);
    json_set_count(request, "seed", item->sampling.seed);
    json_set_text(request, "hint", one->sum->hint);
    if (one->pass > 0)
        json_object_set(request, "decided", one->sum->remarks[0].chosen);
    json_t *reply = NULL;
    one->prepared = true;
    if (!ask(one, "prepare", request, setup_timeout(one), &reply))
        return;
    one->device_clock =
        json_is_true(json_object_get(reply, "device_clock")) && !one->sum->host_only;
    json_decref(reply);
    if (!ask(one, "first", json_object(), one->settings->timeout + SETUP_GRACE_S, &reply))
        return;
    one->unit_s = json_get_real(reply, "seconds");
    json_decref(reply);
}

static double budget(const entrant *one)
{
    return one->settings->time / (one->device_clock ? 2 : 1);
}

/* A sleeping wait runs through the driver's thread and an interrupt, on cores that slept between
 * the turns however the worker spent that time. */
static double lead_in_seconds(const entrant *one, double turn_seconds)
{
    bool sleeps = json_text_is(one->sum->lane->item->params, "wait", "block");
    return sleeps && !one->on_device && target_is_gpu(one->on) ? fmin(CORE_RISE_S, turn_seconds)
                                                               : 0;
}

static bool ask_samples(entrant *one, uint64_t count, double seconds, bool counted, json_t **reply)
{
    double idle = json_get_real(one->sum->lane->item->params, "idle");
    bool starts_cold = one->settings->warmup == 0 && one->taken == 0;
    bool wake = one->settings->warmup != 0 && idle == 0 && target_is_gpu(one->on);
    json_t *request = json_pack("{sIsfsbsb}", "count", (json_int_t)count, "seconds", seconds,
                                "wake", wake, "watch", counted && one->on_device);
    double lead_in = lead_in_seconds(one, seconds);
    if (counted && !starts_cold && idle == 0 && one->unit_s < 1e-3)
        json_set_real(request, "lead_in", lead_in);
    double timeout = one->settings->timeout + lead_in + seconds + idle +
                     (wake ? WAKE_PATIENCE_S + SETUP_GRACE_S : 0);
    if (!ask(one, "sample", request, timeout, reply))
        return false;
    uint64_t taken = size_max(1, json_get_count(*reply, "taken"));
    one->unit_s = json_get_real(*reply, "spent") / (double)taken;
    one->on->last_busy = clock_seconds();
    return true;
}

static void add_times(series *samples, const json_t *times)
{
    for (size_t i = 0; i < json_array_size(times); i++)
        series_add(samples, json_number_value(json_array_get(times, i)));
}

static void warm_up_by_count(entrant *one)
{
    json_t *reply = NULL;
    for (uint64_t left = (uint64_t)one->settings->warmup;
         left && ask_samples(one, size_min(left, TURN_SAMPLES), 0.1, false, &reply);
         json_decref(reply))
        left -= size_min(left, size_max(1, json_get_count(reply, "taken")));
}

/* Until times stop falling. A long first run has done that already. */
static void warm_up_until_settled(entrant *one)
{
    double start = clock_seconds();
    bool rested = start - one->on->last_busy > IDLE_AFTER_S;
    double least = rested && target_is_gpu(one->on) ? CLOCK_RISE_S : 0;
    double most = least + budget(one) / 4;
    if (one->unit_s > CLOCK_RISE_S && one->on_device)
        return;
    double previous = INFINITY;
    for (;;) {
        json_t *reply = NULL;
        if (!ask_samples(one, TURN_SAMPLES, fmin(budget(one) / 20, 0.005), false, &reply))
            return;
        series times = {0};
        add_times(&times, json_object_get(reply, one->on_device ? "device" : "host"));
        double median = series_median(&times);
        free(times.values);
        start += json_get_real(reply, "waking");
        json_decref(reply);
        double elapsed = clock_seconds() - start;
        if (elapsed >= most || (elapsed >= least && !(median < 0.98 * previous)))
            return;
        previous = median;
    }
}

static void begin_clock(entrant *one, bool on_device)
{
    one->on_device = on_device;
    one->taken = 0;
    one->spent = 0;
    json_t *request = json_pack("{ss}", "clock", on_device ? "device" : "host");
    if (!ask(one, "begin", request, setup_timeout(one), NULL))
        return;
    if (one->settings->warmup >= 0)
        warm_up_by_count(one);
    else if (one->unit_s < 1)
        warm_up_until_settled(one);
}

static series *deciding_series(const entrant *one)
{
    return &(one->on_device ? one->sum->device : one->sum->host)[one->pass];
}

static bool has_enough(const entrant *one)
{
    const sampling *settings = one->settings;
    series *samples = deciding_series(one);
    /* A timer that is always wrong must not keep the loop going. */
    if (settings->samples)
        return samples->count >= settings->samples ||
               (one->taken >= settings->samples + 4 && 2 * samples->count < one->taken);
    uint64_t fewest = SERIES_FEWEST * one->unit_s <= 2 * budget(one) ? SERIES_FEWEST
                      : one->unit_s < 0.3                            ? 3
                                                                     : 2;
    if (one->taken < fewest)
        return false;
    /* A burst of equal samples says little of the next millisecond, so some time must pass. */
    return one->spent >= budget(one) || one->taken >= MAX_SAMPLES ||
           (one->spent >= LEAST_SHARE * budget(one) && series_converged(samples, settings->noise));
}

static void take_turn(entrant *one)
{
    double share = 1.0 / TURNS;
    uint64_t wanted = TURN_SAMPLES;
    /* Three long turns: each exchange disturbs the worker's core, and with it the host's times. */
    if (one->alone && !one->on_device) {
        share = one->taken ? (1 - LEAST_SHARE) / 2 : LEAST_SHARE;
        wanted = MAX_SAMPLES / 2;
    }
    if (one->settings->samples)
        wanted = size_min(wanted, one->settings->samples - deciding_series(one)->count);
    double start = clock_seconds();
    json_t *reply = NULL;
    if (!ask_samples(one, wanted, fmin(share * budget(one), 0.5), true, &reply))
        return;
    one->spent += clock_seconds() - start - json_get_real(reply, "waking");
    one->taken += size_max(1, json_get_count(reply, "taken"));
    add_times(&one->sum->host[one->pass], json_object_get(reply, "host"));
    add_times(&one->sum->submit[one->pass], json_object_get(reply, "submit"));
    add_times(&one->sum->device[one->pass], json_object_get(reply, "device"));
    json_decref(reply);
}

static void check(entrant *one)
{
    tally *sum = one->sum;
    /* The few readings that a mostly wrong timer got past the checks are no better. */
    series *readings = &sum->device[one->pass];
    if (2 * readings->count < one->taken)
        readings->count = 0;

    json_t *reply = NULL;
    if (!ask(one, "check", json_object(), setup_timeout(one), &reply))
        return;
    fault why;
    result_row *remarks = &sum->remarks[one->pass];
    row_clear(remarks);
    if (!row_from_json(json_object_get(reply, "row"), remarks, &why))
        tally_fail(sum, &why);
    json_decref(sum->lane->findings);
    sum->lane->findings = json_incref(json_object_get(reply, "findings"));
    json_decref(reply);
    free(sum->hint);
    sum->hint = text_copy(json_get_text(remarks->chosen, "tile"));
}

static bool takes_part(const entrant *one, bool on_device)
{
    return one->prepared && !one->sum->fault && (!on_device || one->device_clock);
}

static void sample_clock(run *session, entrant *field, size_t count, bool on_device)
{
    for (size_t i = 0; i < count; i++)
        if (takes_part(&field[i], on_device))
            begin_clock(&field[i], on_device);
    for (bool busy = true; busy;) {
        busy = false;
        for (size_t i = 0; i < count; i++) {
            if (!takes_part(&field[i], on_device) || has_enough(&field[i]))
                continue;
            if (run_tick(session))
                take_turn(&field[i]);
            else
                tally_stop(field[i].sum);
            busy = true;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (takes_part(&field[i], on_device))
            check(&field[i]);
}

static void release(entrant *one, bool more_follow)
{
    if (!one->prepared || !one->on->open)
        return;
    if (one->shaken) {
        target_distrust(one->on);
        return;
    }
    /* Its row is complete, so a fault here costs only the worker. */
    fault why;
    json_t *request = json_pack("{sssIsb}", "do", "release", "slot", (json_int_t)one->slot,
                                "linger", one->alone && more_follow);
    json_t *reply = NULL;
    if (!child_ask(one->on->worker, request, setup_timeout(one), &reply, &why)) {
        free(one->sum->release_fault);
        one->sum->release_fault = text_copy(why.text);
        target_distrust(one->on);
    } else if (json_is_true(json_object_get(reply, "spent"))) {
        target_stop(one->on);
    }
    json_decref(reply);
}

static void run_field(run *session, entrant *field, tally *sums, size_t count, unsigned pass)
{
    for (size_t i = 0; i < count; i++) {
        const lane *one = sums[i].lane;
        field[i] =
            (entrant){&sums[i], one->target, &one->item->sampling, .host = &field[i], .pass = pass};
        field[i].alone = count == 1 && target_is_gpu(one->target);
        for (size_t j = i; j-- > 0;) {
            field[i].slot += field[j].on == one->target;
            field[i].host = field[j].on == one->target ? &field[j] : field[i].host;
        }
        fault why;
        if (!sums[i].fault && !target_start(one->target, &why))
            tally_fail(&sums[i], &why);
    }
    for (size_t i = 0; i < count; i++)
        if (!sums[i].fault)
            prepare(&field[i]);
    sample_clock(session, field, count, false);
    sample_clock(session, field, count, true);
    for (size_t i = 0; i < count; i++)
        release(&field[i], session->more_on_device);
}

/* A fault costs only its own case. All the rest start again, since they must take turns. */
static bool acquit_bystanders(entrant *field, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= field[i].bystander;
    for (entrant *one = field; any && one < field + count; one++) {
        tally *sum = one->sum;
        if (one->bystander) {
            free(sum->fault);
            sum->fault = NULL;
        }
        sum->host[one->pass].count = sum->submit[one->pass].count = 0;
        sum->device[one->pass].count = 0;
    }
    return any;
}

void tally_pass(run *session, tally *sums, size_t count, unsigned pass)
{
    entrant *field = memory_zeroed(count, sizeof *field);
    do
        run_field(session, field, sums, count, pass);
    while (!run_stopped(session) && acquit_bystanders(field, count));
    free(field);
}
