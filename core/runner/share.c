/* When a worker warms up, and for how long it samples. */
#include "runner/share.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "base/text.h"
#include "program/wake.h"
#include "runner/run.h"

#include <math.h>

#define MAX_SAMPLES 2000 /* on one clock; sending more would take longer than taking them */
#define FEWEST_SAMPLES 3 /* whose median is proof against one disturbance */
#define LEAST_SHARE 0.2  /* of a clock's budget, that must pass before its samples have settled */
#define SHORTEST_TURN_S                                                                            \
    0.02 /* each exchange disturbs the worker's core, and so the host's times                      \
          */
#define LONGEST_TURN_S 0.5
#define SETUP_GRACE_S 2.0   /* on top of `timeout`, for steps in which a driver may compile */
#define ENERGY_GRACE_S 12.0 /* that a window of short samples may take */
#define ENERGY_SAMPLES 4    /* in one of long samples */
#define IDLE_AFTER_S 0.3    /* a GPU's clocks may have fallen after this long */
#define CLOCK_RISE_S 0.04
#define CORE_RISE_S 0.02 /* a core that has slept is slower for this long */

/* A share while its worker holds the case. */
typedef struct visit {
    run *session;
    share *part;
    const sampling *settings;
    fault *why;
    bool core_slept; /* before this case */
    bool device_clock;
    double unit_s; /* of one sample, as last seen */
    /* Of the current clock. */
    bool on_device;
    uint64_t taken;
    double spent;
} visit;

/* Takes over `request`; `reply` may be NULL. */
static bool ask(visit *now, const char *verb, json_t *request, double timeout, json_t **reply)
{
    json_set_text(request, "do", verb);
    json_object_set_new(request, "linger", json_boolean(target_is_gpu(now->part->on)));
    return child_ask(now->part->on->worker, request, timeout, reply, now->why);
}

static double setup_timeout(const visit *now)
{
    return 2 * now->settings->timeout + SETUP_GRACE_S;
}

json_t *share_request(const share *part)
{
    json_t *request =
        json_pack("{sssOsO*sO*}", "suite", part->item->suite->name, "params", part->item->params,
                  "attachment", part->item->attachment, "decided", part->decided);
    json_set_count(request, "seed", part->item->sampling.seed);
    json_set_real(request, "timeout", part->item->sampling.timeout);
    json_set_text(request, "hint", part->hint);
    json_object_set_new(request, "untuned", json_boolean(part->untuned));
    return request;
}

static bool prepare(visit *now)
{
    const share *part = now->part;
    json_t *reply = NULL;
    if (!ask(now, "prepare", share_request(part), setup_timeout(now), &reply))
        return false;
    now->device_clock = json_is_true(json_object_get(reply, "device_clock")) && !part->host_only;
    json_decref(reply);
    if (!ask(now, "first", json_object(), now->settings->timeout + SETUP_GRACE_S, &reply))
        return false;
    now->unit_s = json_get_real(reply, "seconds");
    json_decref(reply);
    return true;
}

static double budget(const visit *now)
{
    return now->part->seconds / (now->device_clock ? 2 : 1);
}

/* A sleeping wait runs through the driver's thread and an interrupt, on cores that slept between
 * the turns however the worker spent that time. */
static double lead_in_seconds(const visit *now)
{
    bool sleeps = json_text_is(now->part->item->params, "wait", "block");
    return sleeps && !now->on_device && target_is_gpu(now->part->on) ? CORE_RISE_S : 0;
}

static bool ask_samples(visit *now, uint64_t count, double seconds, bool counted, json_t **reply)
{
    target *on = now->part->on;
    double idle = json_get_real(now->part->item->params, "idle");
    bool starts_cold = now->settings->warmup == 0 && now->taken == 0;
    bool wake = now->settings->warmup != 0 && idle == 0 && target_is_gpu(on);
    json_t *request = json_pack("{sIsfsbsb}", "count", (json_int_t)count, "seconds", seconds,
                                "wake", wake, "watch", counted && now->on_device);
    double lead_in = lead_in_seconds(now);
    if (counted && !starts_cold && idle == 0 && now->unit_s < 1e-3)
        json_set_real(request, "lead_in", lead_in);
    double timeout = now->settings->timeout + lead_in + seconds + idle +
                     (wake ? WAKE_PATIENCE_S + SETUP_GRACE_S : 0);
    if (!ask(now, "sample", request, timeout, reply))
        return false;
    uint64_t taken = size_max(1, json_get_count(*reply, "taken"));
    now->unit_s = json_get_real(*reply, "spent") / (double)taken;
    on->last_busy = clock_seconds();
    return true;
}

/* Takes over `reply`. */
static void count_samples(visit *now, json_t *reply)
{
    share *part = now->part;
    now->spent += json_get_real(reply, "spent");
    now->taken += size_max(1, json_get_count(reply, "taken"));
    series_add_json(&part->host, json_object_get(reply, "host"));
    series_add_json(&part->submit, json_object_get(reply, "submit"));
    series_add_json(&part->device, json_object_get(reply, "device"));
    json_decref(reply);
}

static bool warm_up_by_count(visit *now)
{
    for (uint64_t left = (uint64_t)now->settings->warmup; left;) {
        json_t *reply = NULL;
        if (!ask_samples(now, size_min(left, MAX_SAMPLES), 0.1, false, &reply))
            return false;
        left -= size_min(left, size_max(1, json_get_count(reply, "taken")));
        json_decref(reply);
    }
    return true;
}

static double least_warm_up(const visit *now)
{
    const target *on = now->part->on;
    if (!target_is_gpu(on))
        return 0;
    if (clock_seconds() - on->last_busy > IDLE_AFTER_S)
        return CLOCK_RISE_S;
    return now->core_slept && !now->on_device ? CORE_RISE_S : 0;
}

/* Until times stop falling. A long first run has done that already. */
static bool warm_up_until_settled(visit *now)
{
    if (now->unit_s > (now->on_device ? CLOCK_RISE_S : 5 * CLOCK_RISE_S))
        return true;
    const double first_s = now->unit_s;
    double start = clock_seconds();
    double least = least_warm_up(now);
    double most = least + budget(now) / 2;
    for (double previous = INFINITY;;) {
        json_t *reply = NULL;
        if (!ask_samples(now, MAX_SAMPLES / 2, fmin(budget(now) / 8, 0.005), false, &reply))
            return false;
        /* A CPU is warm after one run so long, and the first was that. */
        if (!target_is_gpu(now->part->on) && now->unit_s > CLOCK_RISE_S && first_s > CLOCK_RISE_S) {
            count_samples(now, reply);
            return true;
        }
        series times = {0};
        series_add_json(&times, json_object_get(reply, now->on_device ? "device" : "host"));
        double median = series_median(&times);
        free(times.values);
        start += json_get_real(reply, "waking");
        json_decref(reply);
        double elapsed = clock_seconds() - start;
        if (elapsed >= most || (elapsed >= least && !(median < 0.98 * previous)))
            return true;
        previous = median;
    }
}

static series *deciding_series(const visit *now)
{
    return now->on_device ? &now->part->device : &now->part->host;
}

static bool has_enough(const visit *now)
{
    uint64_t wanted = now->part->samples;
    series *samples = deciding_series(now);
    /* A timer that is always wrong must not keep the loop going. */
    if (wanted)
        return samples->count >= wanted ||
               (now->taken >= wanted + 4 && 2 * samples->count < now->taken);
    if (now->taken < (now->unit_s <= budget(now) ? FEWEST_SAMPLES : 1))
        return false;
    /* A burst of equal samples says little of the next millisecond, so some time must pass. */
    return now->spent >= budget(now) || now->taken >= MAX_SAMPLES ||
           (now->spent >= LEAST_SHARE * budget(now) &&
            series_converged(samples, now->settings->noise));
}

static bool take_turn(visit *now)
{
    share *part = now->part;
    uint64_t wanted =
        part->samples ? part->samples - deciding_series(now)->count : MAX_SAMPLES - now->taken;
    double seconds = fmin(fmax(LEAST_SHARE * budget(now), SHORTEST_TURN_S), LONGEST_TURN_S);
    if (!part->samples)
        seconds = fmin(seconds, budget(now) - now->spent);
    json_t *reply = NULL;
    if (!ask_samples(now, size_min(wanted, MAX_SAMPLES), seconds, true, &reply))
        return false;
    count_samples(now, reply);
    return true;
}

static bool check(visit *now)
{
    share *part = now->part;
    /* The few readings that a mostly wrong timer got past the checks are no better. */
    if (2 * part->device.count < now->taken)
        part->device.count = 0;
    json_t *reply = NULL;
    if (!ask(now, "check", json_object(), setup_timeout(now), &reply))
        return false;
    row_clear(&part->remarks);
    bool read = row_from_json(json_object_get(reply, "row"), &part->remarks, now->why);
    json_decref(reply);
    return read;
}

static bool sample_clock(visit *now, bool on_device)
{
    now->on_device = on_device;
    now->taken = 0;
    now->spent = 0;
    json_t *request = json_pack("{ss}", "clock", on_device ? "device" : "host");
    if (!ask(now, "begin", request, setup_timeout(now), NULL) ||
        !(now->settings->warmup >= 0 ? warm_up_by_count(now) : warm_up_until_settled(now)))
        return false;
    while (!has_enough(now)) {
        if (!run_tick(now->session))
            return fault_fail(now->why, "stopped", "the run was stopped");
        if (!take_turn(now))
            return false;
    }
    return check(now);
}

static bool take_energy(visit *now)
{
    const char *clock = now->device_clock ? "device" : "host";
    double idle = json_get_real(now->part->item->params, "idle");
    double timeout = ENERGY_SAMPLES * (now->settings->timeout + idle) + ENERGY_GRACE_S;
    json_t *reply = NULL;
    bool taken = ask(now, "begin", json_pack("{ss}", "clock", clock), setup_timeout(now), NULL) &&
                 ask(now, "energy", json_pack("{ss}", "clock", clock), timeout, &reply) &&
                 ask(now, "check", json_object(), setup_timeout(now), NULL) &&
                 row_from_json(json_object_get(reply, "row"), &now->part->remarks, now->why);
    json_decref(reply);
    return taken;
}

/* The answer has been checked, so a fault here costs only the worker. */
static void release(const visit *now)
{
    share *part = now->part;
    bool lingers = target_is_gpu(part->on) && part->more_on_device;
    json_t *request = json_pack("{sssb}", "do", "release", "linger", lingers);
    json_t *reply = NULL;
    fault why;
    if (!child_ask(part->on->worker, request, setup_timeout(now), &reply, &why)) {
        row_note(&part->remarks, "release_fault", "while freeing, after the check: %s", why.text);
        target_distrust(part->on);
    } else if (json_is_true(json_object_get(reply, "spent"))) {
        target_stop(part->on);
    } else {
        part->on->lingers = lingers;
    }
    json_decref(reply);
}

bool share_spares_worker(const fault *why)
{
    return why->outcome == OUTCOME_SKIPPED || text_has_word("compile invalid", why->code);
}

bool share_take(run *session, share *part, fault *why)
{
    double start = clock_seconds();
    visit now = {session, part, &part->item->sampling, why, .core_slept = !part->on->lingers};
    part->on->lingers = false;
    bool taken = part->energy ? ask(&now, "meter", json_object(), ENERGY_GRACE_S, NULL) &&
                                    prepare(&now) && take_energy(&now)
                              : prepare(&now) && sample_clock(&now, false) &&
                                    (!now.device_clock || sample_clock(&now, true));
    if (taken || share_spares_worker(why))
        release(&now);
    else
        target_distrust(part->on);
    part->setup_seconds = clock_seconds() - start - part->seconds;
    return taken;
}

void share_clear(share *part)
{
    free(part->host.values);
    free(part->submit.values);
    free(part->device.values);
    row_clear(&part->remarks);
}
