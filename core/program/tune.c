#include "program/tune.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "program/entrants.h"
#include "program/executor.h"
#include "program/search.h"

#include <math.h>

#define RUNNING_BUDGET_S 0.5 /* spent on running, after which the best so far wins */
#define PAUSE_S 0.02         /* long enough for an idle GPU to lower its clock */
#define WAKING_S 0.06
#define BATCH_NS 300e3 /* long enough to hide the timestamps' own cost */
#define MAX_RUNS 64
#define STEADY_RUNS 3    /* a disturbance only ever adds time */
#define SPILLING_COST 10 /* how many times slower than its rival a kernel that spills may be */

/* Later rounds undo the luck of going first or last while the clocks rise. */
static const double gaps[] = {1.15, 1.15, 1, 0};

typedef struct trial {
    device *dev;
    candidate_list *candidates;
    entrant_list entrants;
    tuning how;
    fault *why;
    uint64_t next_copy;
    double waking_s; /* of running that the clocks need before a timing counts */
} trial;

/* Replaces `*ns`, a guess or infinite, with the time of one run among several back to back: on the
 * device's clock if it has a sane one. */
static bool time_runs(trial *race, const program *prog, double *ns)
{
    device *dev = race->dev;
    batch_options options = {0};
    if (dev->traits.is_gpu && device_property(dev, "timer_sources") && race->how.enough_ns == 0)
        options.flags = GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED;
    double runs = fmin(fmax(ceil(BATCH_NS / fmax(*ns, 1)), 1), MAX_RUNS);
    program_range range = {.first_copy = race->next_copy, .runs = (uint64_t)runs};
    race->next_copy += range.runs;
    sample times;
    if (!program_time(dev, prog, range, options, GPURUN_WAIT_SPIN, &times, race->why))
        return false;
    *ns = (sample_doubt(dev, &times) ? times.host_ns : times.device_ns) / runs;
    return true;
}

/* Lowers `*best_ns`, which is infinite until the program has run. */
static bool time_program(trial *race, const program *prog, double *best_ns, double *spent_s)
{
    /* The first run may compile, so it only sizes the batches. */
    double ns = *best_ns;
    bool ran = (!race->how.waker || wake_device(race->dev, race->how.waker, race->why)) &&
               (isfinite(ns) || time_runs(race, prog, &ns));
    for (double awake = clock_seconds() + race->waking_s; ran && clock_seconds() < awake;)
        ran = time_runs(race, prog, &ns);
    race->waking_s = 0;
    double start = clock_seconds();
    for (int i = 0; ran && i < 2 && (i == 0 || ns < 10 * BATCH_NS); i++) {
        ran = time_runs(race, prog, &ns);
        *best_ns = fmin(*best_ns, ns);
    }
    *spent_s += clock_seconds() - start;
    return ran;
}

/* One that can't be built or has no room gives way to the others; worse faults end all. */
static bool gives_way(const fault *why)
{
    return why->outcome == OUTCOME_SKIPPED || text_equal(why->code, "compile");
}

static bool load(const trial *race, const candidate *way, program *bound, fault *why)
{
    program_append(bound, &way->program, race->how.operands);
    return program_load(race->dev, bound, NULL, why);
}

/* False on a fault that ends the trial. */
static bool measure(trial *race, size_t index, search_entry *entry, double *spent_s)
{
    program bound = {0};
    double ns = entry->time > 0 ? entry->time : INFINITY;
    entry->dropped = !load(race, race->entrants.items[index].way, &bound, race->why) ||
                     !time_program(race, &bound, &ns, spent_s);
    program_destroy(race->dev, &bound);
    entry->time = entry->low = entry->high = ns;
    return !entry->dropped || gives_way(race->why);
}

static bool risks_reset(const trial *race, size_t index, const search_entry *best)
{
    return race->entrants.items[index].spills && best &&
           SPILLING_COST * best->time * 1e-9 > device_longest_work_s(&race->dev->traits);
}

static bool find_fastest(trial *race, search *hunt)
{
    do {
        for (search_entry *due; (due = search_due(hunt));) {
            size_t index = (size_t)(due - hunt->entries);
            due->dropped = hunt->round == 0 && risks_reset(race, index, search_best(hunt));
            if (!due->dropped && !measure(race, index, due, &hunt->spent))
                return false;
        }
    } while (search_end_round(hunt));
    return true;
}

/* Leaves only the first that is long enough, or else the longest. */
static bool find_long_enough(trial *race, search *hunt)
{
    search_entry *longest = NULL;
    for (search_entry *due; (due = search_due(hunt));) {
        for (int run = 0; run == 0 || (run < STEADY_RUNS && due->time >= race->how.enough_ns);
             run++)
            if (!due->dropped && !measure(race, (size_t)(due - hunt->entries), due, &hunt->spent))
                return false;
        if (due->dropped)
            continue;
        if (longest)
            longest->dropped = true;
        longest = due;
        if (due->time >= race->how.enough_ns)
            break;
    }
    return true;
}

static candidate *first_that_loads(const trial *race)
{
    bool explained = false;
    for (size_t turn = 0, count = race->candidates->count; turn < 2 * count; turn++) {
        candidate *way = &race->candidates->items[turn % count];
        if (way->reserve != (turn >= count))
            continue;
        program bound = {0};
        fault attempt;
        bool loaded = load(race, way, &bound, &attempt);
        program_destroy(race->dev, &bound);
        if (loaded)
            return way;
        if (!explained || !gives_way(&attempt))
            *race->why = attempt;
        if (!gives_way(&attempt))
            break;
        explained = true;
    }
    return NULL;
}

/* Whether the planner left a choice, or its one proposal is refused and the reserves must race. */
static bool needs_trial(device *dev, candidate_list *candidates)
{
    candidate *only = NULL;
    for (candidate *one = candidates->items; one < candidates->items + candidates->count; one++) {
        if (!one->reserve && only)
            return true;
        only = one->reserve ? only : one;
    }
    fault ignored;
    return only && only->program.steps[0].kernel &&
           !program_compile(dev, &only->program, NULL, &ignored);
}

candidate *tune(device *dev, candidate_list *candidates, tuning how, fault *why)
{
    trial race = {.dev = dev, .candidates = candidates, .how = how, .why = why};
    if (how.hasty || !needs_trial(dev, candidates))
        return first_that_loads(&race);
    double start = clock_seconds();
    bool sizing = how.enough_ns > 0;
    race.entrants = sizing ? entrants_in_order(dev, candidates) : entrants_compile(dev, candidates);
    if (dev->traits.is_gpu && clock_seconds() - start > PAUSE_S)
        race.waking_s = WAKING_S;
    search hunt = {.count = race.entrants.count,
                   .gaps = gaps,
                   .budget = sizing ? 0 : RUNNING_BUDGET_S,
                   .contest = 2};
    hunt.entries = memory_zeroed(hunt.count, sizeof *hunt.entries);
    candidate *winner = NULL;
    if (sizing ? find_long_enough(&race, &hunt) : find_fastest(&race, &hunt)) {
        const search_entry *best = search_best(&hunt);
        winner = best ? race.entrants.items[best - hunt.entries].way : first_that_loads(&race);
    }
    free(hunt.entries);
    free(race.entrants.items);
    return winner;
}
