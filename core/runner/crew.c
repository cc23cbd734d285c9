#include "runner/crew.h"

#include "base/clock.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/text.h"
#include "plugin/device.h"
#include "runner/measurement.h"
#include "runner/session.h"

#include <math.h>

#define WORKER_BYTES (768 * MIB) /* of a driver's context and its compiler */
/* A driver opens one context at a time, so the rest join only where compiling proves slow. */
#define FIRST_WORKERS 8
#define GROW_AFTER 4.0 /* times the first ones' start, spent in compiling */
#define SETUP_GRACE_S 2.0
#define SHARE_OF_TIME 0.04 /* of a case's `time`, for a candidate that may be the best */
#define HOPELESS 2.0       /* times the best so far */
#define LAUNCH_US 200.0    /* by which the host's clock may read more than the device's */
#define GLANCE_S 0.001
#define FEW_SAMPLES 3
#define MANY_SAMPLES 200
#define IDLE_AFTER_S 0.1
#define CLOCK_RISE_S 0.04

typedef struct member {
    target own; /* a copy of the crew's, with a worker of its own */
    bool going; /* nothing has gone wrong in this turn */
    fault why;
    json_t *reply;
    lane *lane;
    share part;
    bool device_clock, dropped;
} member;

struct crew {
    run *session;
    target *on;
    member *members;
    size_t size, most;
    double starting_s, compiling_s;
    double last_busy;
};

size_t crew_room(const target *on, uint64_t bytes)
{
    const uint64_t memory =
        size_min(host_free_bytes("/"), device_traits_of(on->properties).memory_bytes);
    uint64_t room =
        size_min(parallel_cores(), memory / 2 / size_add(size_mul(2, bytes), WORKER_BYTES));
    return size_max(1, size_min(room, CREW_MOST_WORKERS));
}

crew *crew_create(run *session, target *on, size_t most)
{
    crew *team = memory_zeroed(1, sizeof *team);
    *team = (crew){session, on, memory_zeroed(most, sizeof(member)), size_min(most, FIRST_WORKERS),
                   .most = most};
    for (size_t i = 0; i < team->size; i++)
        team->members[i].own.suspect = on->suspect;
    if (on->open && child_alive(on->worker)) {
        team->members->own = (target){.worker = on->worker, .open = true};
        on->worker = NULL;
        target_stop(on);
    }
    run_stop_workers(session);
    return team;
}

/* For good. They end together, since a driver takes a while to. */
static void shrink(crew *team, size_t size)
{
    team->most = size;
    for (size_t i = size; i < team->size; i++)
        child_hang_up(team->members[i].own.worker);
    for (; team->size > size; team->size--) {
        target_stop(&team->members[team->size - 1].own);
        json_decref(team->members[team->size - 1].reply);
    }
}

void crew_destroy(crew *team)
{
    if (!team)
        return;
    shrink(team, 0);
    free(team->members);
    free(team);
}

/* Takes over `request`. */
static void tell(member *one, const char *verb, json_t *request)
{
    json_set_text(request, "do", verb);
    if (one->going)
        one->going = child_tell(one->own.worker, json_incref(request), &one->why);
    json_decref(request);
}

static bool hear(const crew *team, member *one, double timeout)
{
    json_decref(one->reply);
    one->reply = NULL;
    one->going =
        one->going &&
        (!run_stopped(team->session) || fault_fail(&one->why, "stopped", "the run was stopped")) &&
        child_await(one->own.worker, timeout, &one->reply, &one->why);
    return one->going;
}

/* Takes over `request`. */
static void ask_all(const crew *team, const char *verb, json_t *request, double timeout)
{
    for (size_t i = 0; i < team->size; i++)
        tell(&team->members[i], verb, json_incref(request));
    for (size_t i = 0; i < team->size; i++)
        hear(team, &team->members[i], timeout);
    json_decref(request);
}

/* ---- Starting ---- */

static void open_together(const crew *team)
{
    const target *on = team->on;
    member *const end = team->members + team->size;
    for (member *one = team->members; one < end; one++)
        one->going = !one->own.open && child_start("worker", NULL, &one->own.worker, &one->why);
    json_t *request = json_object();
    json_set_text(request, "plugin", on->plugin_path);
    ask_all(team, "enumerate", request, on->patience);
    for (member *one = team->members; one < end; one++)
        one->going = one->going && target_is_listed(on, one->reply, &one->why);
    ask_all(team, "open",
            json_pack("{sIsO*}", "index", (json_int_t)on->index, "options", on->options),
            on->patience);
    for (member *one = team->members; one < end; one++) {
        one->own.open |= one->going;
        one->going &= one->own.suspect;
    }
    ask_all(team, "ping", json_object(), on->patience);
    /* As in target_start, a skip proves nothing against the device. */
    for (member *one = team->members; one < end; one++) {
        one->own.open &= !one->own.suspect || one->going || one->why.outcome == OUTCOME_SKIPPED;
        one->own.suspect = false;
    }
}

size_t crew_start(crew *team, fault *why)
{
    if (team->compiling_s > GROW_AFTER * team->starting_s)
        team->size = team->most;
    const double began = clock_seconds();
    open_together(team);
    if (team->starting_s == 0)
        team->starting_s = clock_seconds() - began;
    size_t open = 0;
    for (member *one = team->members; one < team->members + team->size; one++) {
        if (!one->own.open) {
            *why = one->why;
            child_kill(one->own.worker);
            continue;
        }
        const target moved = team->members[open].own;
        team->members[open++].own = one->own;
        if (one != &team->members[open - 1])
            one->own = moved;
    }
    if (open < team->size)
        shrink(team, open);
    return open;
}

/* ---- Timing ---- */

static bool ask(const crew *team, member *one, const char *verb, json_t *request)
{
    tell(one, verb, request);
    return hear(team, one, one->lane->item->sampling.timeout + SETUP_GRACE_S);
}

static bool sample(const crew *team, member *one, json_int_t count, double seconds)
{
    return ask(team, one, "sample", json_pack("{sIsf}", "count", count, "seconds", seconds));
}

/* Gives the median so far. */
static double add_samples(const crew *team, member *one, series *into, json_int_t count,
                          double seconds)
{
    share *part = &one->part;
    if (sample(team, one, count, seconds)) {
        series_add_json(&part->host, json_object_get(one->reply, "host"));
        series_add_json(&part->submit, json_object_get(one->reply, "submit"));
        series_add_json(&part->device, json_object_get(one->reply, "device"));
    }
    return into->count ? series_median(into) : NAN;
}

/* Gives its time, or NAN. */
static double time_briefly(crew *team, member *one, double best_us)
{
    share *part = &one->part;
    const bool is_gpu = target_is_gpu(team->on);
    if ((is_gpu && !ask(team, one, "first", json_object())) ||
        !ask(team, one, "begin", json_pack("{ss}", "clock", "host")))
        return NAN;
    if (is_gpu && clock_seconds() - team->last_busy > IDLE_AFTER_S)
        sample(team, one, 100000, CLOCK_RISE_S);
    series *deciding = &part->host;
    double us = add_samples(team, one, deciding, FEW_SAMPLES, GLANCE_S);
    one->dropped = us > HOPELESS * best_us + (one->device_clock ? LAUNCH_US : 0);
    if (!one->dropped && one->device_clock &&
        ask(team, one, "begin", json_pack("{ss}", "clock", "device"))) {
        deciding = &part->device;
        us = add_samples(team, one, deciding, FEW_SAMPLES, GLANCE_S);
        one->dropped = us > HOPELESS * best_us;
    }
    if (!one->dropped)
        us = add_samples(team, one, deciding, MANY_SAMPLES,
                         SHARE_OF_TIME * one->lane->item->sampling.time);
    team->last_busy = clock_seconds();
    return one->going ? us : NAN;
}

/* ---- One turn ---- */

static void prepare_together(const crew *team, double timeout)
{
    member *const end = team->members + team->size;
    for (member *one = team->members; one < end; one++) {
        json_t *request = one->going ? share_request(&one->part) : json_object();
        json_object_set_new(request, "brief", json_true());
        tell(one, "prepare", request);
    }
    for (member *one = team->members; one < end; one++)
        one->device_clock =
            hear(team, one, timeout) && json_is_true(json_object_get(one->reply, "device_clock"));
    /* A CPU's driver may compile again at the first launch, and a kernel that hangs there holds up
     * no other. */
    if (!target_is_gpu(team->on))
        ask_all(team, "first", json_object(), timeout);
}

/* Leaves it `going` if its worker is fit to go on. */
static void finish_row(const crew *team, member *one)
{
    result_row *row = &one->lane->row;
    row_clear(row);
    *row = run_blank_row(team->on, one->lane->item);
    if (one->going &&
        row_from_json(json_object_get(one->reply, "row"), &one->part.remarks, &one->why)) {
        measurement_begin(row, &(sampling){.samples = 1}, 1);
        measurement_add(row, &one->part);
        row_remove_note(row, "unconverged");
        if (one->dropped)
            row_note(row, "dropped", "far slower than the best so far, so it ran only a few times");
    } else {
        row_set_fault(row, &one->why);
        one->going = share_spares_worker(&one->why);
    }
    share_clear(&one->part);
}

static void take_turn(crew *team, lane *lanes, size_t count, double best_us)
{
    const double timeout = 2 * lanes->item->sampling.timeout + SETUP_GRACE_S;
    for (size_t i = 0; i < team->size; i++) {
        member *one = &team->members[i];
        one->going = i < count;
        one->lane = one->going ? &lanes[i] : NULL;
        one->part = (share){team->on, .item = one->going ? lanes[i].item : NULL};
    }
    const double began = clock_seconds();
    prepare_together(team, timeout);
    team->compiling_s += clock_seconds() - began;
    for (size_t i = 0; i < count && run_tick(team->session); i++)
        best_us = fmin(best_us, time_briefly(team, &team->members[i], best_us));
    ask_all(team, "check", json_object(), timeout);
    for (size_t i = 0; i < count; i++)
        finish_row(team, &team->members[i]);
    ask_all(team, "release", json_object(), timeout);
    for (size_t i = 0; i < count; i++)
        if (!team->members[i].going)
            target_distrust(&team->members[i].own);
}

static bool has_code(const lane *one, const char *codes)
{
    return one->row.reason_code && text_has_word(codes, one->row.reason_code);
}

void crew_screen(crew *team, lane *lanes, size_t count, double best_us)
{
    team->session->progress.device = team->on->id;
    take_turn(team, lanes, count, best_us);
    size_t upsets = 0;
    bool crowded = false;
    for (size_t i = 0; i < count; i++) {
        upsets += has_code(&lanes[i], "device_lost timeout");
        crowded |= count > 1 && has_code(&lanes[i], "out_of_memory host_memory");
    }
    if (crowded)
        shrink(team, size_max(1, team->size / 2));
    /* Its neighbours may have taken the memory, or had the device reset. */
    for (lane *one = lanes; one < lanes + count && !run_stopped(team->session); one++) {
        fault ignored;
        if (((crowded && has_code(one, "out_of_memory host_memory")) ||
             (upsets > 1 && has_code(one, "device_lost"))) &&
            crew_start(team, &ignored))
            take_turn(team, one, 1, best_us);
    }
}
