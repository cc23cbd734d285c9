#include "program/tune.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "program/executor.h"
#include "program/search.h"

#include <math.h>

#define RUNNING_BUDGET_S 0.5    /* spent on running, after which the best so far wins */
#define COMPILING_BUDGET_S 10.0 /* after which the candidates compiled so far race alone */
#define PAUSE_S 0.02            /* long enough for an idle GPU to lower its clock */
#define WAKING_S 0.06
#define BATCH_NS 300e3 /* long enough to hide the timestamps' own cost */
#define MAX_RUNS 64
#define STEADY_RUNS 3 /* a disturbance only ever adds time */

/* Later rounds undo the luck of going first or last while the clocks rise. */
static const double gaps[] = {1.15, 1.15, 1, 0};

typedef struct trial {
    device *dev;
    candidate_list *candidates;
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

static bool load(const trial *race, const candidate *entrant, program *bound, fault *why)
{
    program_append(bound, &entrant->program, race->how.operands);
    return program_load(race->dev, bound, NULL, why);
}

/* False on a fault that ends the trial. */
static bool measure(trial *race, size_t index, search_entry *entry, double *spent_s)
{
    const candidate *entrant = &race->candidates->items[index];
    program bound = {0};
    double ns = entry->time > 0 ? entry->time : INFINITY;
    entry->dropped = entrant->reserve || !load(race, entrant, &bound, race->why) ||
                     !time_program(race, &bound, &ns, spent_s);
    program_destroy(race->dev, &bound);
    entry->time = entry->low = entry->high = ns;
    return !entry->dropped || entrant->reserve || gives_way(race->why);
}

static bool find_fastest(trial *race, search *hunt)
{
    do {
        for (search_entry *due; (due = search_due(hunt));)
            if (!measure(race, (size_t)(due - hunt->entries), due, &hunt->spent))
                return false;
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
        candidate *entrant = &race->candidates->items[turn % count];
        if (entrant->reserve != (turn >= count))
            continue;
        program bound = {0};
        fault attempt;
        bool loaded = load(race, entrant, &bound, &attempt);
        program_destroy(race->dev, &bound);
        if (loaded)
            return entrant;
        if (!explained || !gives_way(&attempt))
            *race->why = attempt;
        if (!gives_way(&attempt))
            break;
        explained = true;
    }
    return NULL;
}

/* Compiles the entrants before any runs, so that no pause falls between two timings. Returns how
 * many candidates it reached. A refusal comes up again in that candidate's turn. */
static size_t compile_entrants(trial *race)
{
    double start = clock_seconds();
    size_t reached = 0;
    for (bool any = false; reached < race->candidates->count; reached++) {
        candidate *entrant = &race->candidates->items[reached];
        if (any && clock_seconds() - start > COMPILING_BUDGET_S)
            break;
        fault ignored;
        any |= !entrant->reserve && program_compile(race->dev, &entrant->program, NULL, &ignored);
    }
    if (race->dev->traits.is_gpu && clock_seconds() - start > PAUSE_S)
        race->waking_s = WAKING_S;
    return reached;
}

candidate *tune(device *dev, candidate_list *candidates, tuning how, fault *why)
{
    trial race = {.dev = dev, .candidates = candidates, .how = how, .why = why};
    size_t entrants = 0;
    for (size_t i = 0; i < candidates->count; i++)
        entrants += !candidates->items[i].reserve;
    if (entrants < 2)
        return first_that_loads(&race);
    search hunt = {.count = compile_entrants(&race),
                   .gaps = gaps,
                   .budget = how.enough_ns > 0 ? 0 : RUNNING_BUDGET_S};
    hunt.entries = memory_zeroed(hunt.count, sizeof *hunt.entries);
    candidate *winner = NULL;
    if (how.enough_ns > 0 ? find_long_enough(&race, &hunt) : find_fastest(&race, &hunt)) {
        const search_entry *best = search_best(&hunt);
        winner = best ? &candidates->items[best - hunt.entries] : first_that_loads(&race);
    }
    free(hunt.entries);
    return winner;
}
