#include "ops/trial.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "ops/wake.h"
#include "plugin/stopwatch.h"

#include <math.h>
#include <string.h>

#define RUNNING_BUDGET_S 0.5    /* spent on running, after which the best so far wins */
#define COMPILING_BUDGET_S 10.0 /* after which the recipes compiled so far race alone */
#define PAUSE_S 0.02            /* long enough for an idle GPU to lower its clock */
#define WAKING_S 0.06
#define BATCH_NS 300e3 /* long enough to hide the timestamps' own cost */
#define MAX_UNITS 64
#define ROUNDS 3
#define CONTENDER 1.15 /* within this factor of the best, a recipe runs in the next round */

typedef struct trial {
    device *dev;
    const op_request *request;
    uint64_t next_copy;
    double running_s;
    double waking_s; /* of running that the clocks need before a timing counts */
} trial;

static bool record_units(trial *race, const op *candidate, uint64_t units, stopwatch *watch,
                         fault *why)
{
    const op_request *request = race->request;
    for (uint64_t i = 0; i < units; i++) {
        gpurun_span operands[OP_MAX_OPERANDS];
        memcpy(operands, request->operands, sizeof operands);
        if (request->copies > 1)
            operands[request->weights].offset +=
                race->next_copy++ % request->copies * request->stride;
        if (!op_record(candidate, operands, &watch->commands, why))
            return false;
    }
    return true;
}

/* The time of one unit among `units` back to back, on the device's clock if it has a sane one. */
static bool time_units(trial *race, const op *candidate, uint64_t units, double *ns, fault *why)
{
    device *dev = race->dev;
    batch_options options = {0};
    if (dev->traits.is_gpu && device_property(dev, "timer_sources"))
        options.flags = GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED;
    stopwatch watch = {0};
    sample times;
    bool ran = record_units(race, candidate, units, &watch, why) &&
               stopwatch_ready(dev, &watch, options, why) &&
               stopwatch_run(dev, &watch, GPURUN_WAIT_SPIN, &times, why);
    stopwatch_clear(dev, &watch);
    if (ran)
        *ns = (sample_doubt(dev, &times) ? times.host_ns : times.device_ns) / (double)units;
    return ran;
}

static uint64_t units_for(double unit_ns)
{
    return (uint64_t)fmin(ceil(BATCH_NS / fmax(unit_ns, 1)), MAX_UNITS);
}

/* Lowers `*best_ns`, which is infinite until the recipe has run. */
static bool time_recipe(trial *race, const recipe *plan, double *best_ns, fault *why)
{
    op *candidate = NULL;
    if (!op_from_recipe(race->dev, &race->request->problem, plan, &candidate, why))
        return false;
    /* The first run may compile, so it only sizes the batches. */
    double ns = *best_ns;
    bool ran =
        wake_device(race->dev, why) && (isfinite(ns) || time_units(race, candidate, 1, &ns, why));
    for (double awake = clock_seconds() + race->waking_s; ran && clock_seconds() < awake;)
        ran = time_units(race, candidate, units_for(ns), &ns, why);
    race->waking_s = 0;
    double start = clock_seconds();
    for (int i = 0; ran && i < 2 && (i == 0 || ns < 10 * BATCH_NS); i++) {
        ran = time_units(race, candidate, units_for(ns), &ns, why);
        if (ran)
            *best_ns = fmin(*best_ns, ns);
    }
    race->running_s += clock_seconds() - start;
    op_destroy(candidate);
    return ran;
}

/* A recipe that can't be built or has no room gives way to the others; worse faults end all. */
static bool gives_way(const fault *why)
{
    return why->outcome == OUTCOME_SKIPPED || text_equal(why->code, "compile");
}

static const recipe *first_that_builds(trial *race, const recipe_list *recipes, fault *why)
{
    bool explained = false;
    for (int reserve = 0; reserve < 2; reserve++) {
        for (size_t i = 0; i < recipes->count; i++) {
            const recipe *plan = &recipes->items[i];
            if (plan->reserve != reserve)
                continue;
            op *candidate = NULL;
            fault attempt;
            if (op_from_recipe(race->dev, &race->request->problem, plan, &candidate, &attempt)) {
                op_destroy(candidate);
                return plan;
            }
            if (!explained || !gives_way(&attempt))
                *why = attempt;
            if (!gives_way(&attempt))
                return NULL;
            explained = true;
        }
    }
    return NULL;
}

/* Compiles the entrants before any runs, so that no pause falls between two timings. Returns how
 * many recipes it reached. A refusal is remembered, and comes up again in that recipe's turn. */
static size_t compile_entrants(trial *race, const recipe_list *recipes)
{
    double start = clock_seconds();
    size_t reached = 0;
    bool any = false;
    for (; reached < recipes->count; reached++) {
        const recipe *plan = &recipes->items[reached];
        if (any && clock_seconds() - start > COMPILING_BUDGET_S)
            break;
        gpurun_kernel *kernel;
        fault ignored;
        bool built = !plan->reserve;
        for (size_t i = 0; built && i < plan->step_count; i++)
            built = device_kernel(race->dev, plan->steps[i].kernel, &kernel, &ignored);
        any = any || built;
    }
    if (race->dev->traits.is_gpu && clock_seconds() - start > PAUSE_S)
        race->waking_s = WAKING_S;
    return reached;
}

/* False on a fault that ends the trial. Rounds after the first undo the luck of going first or
 * last while the clocks rise. */
static bool run_rounds(trial *race, const recipe_list *recipes, const recipe **best, fault *why)
{
    size_t count = compile_entrants(race, recipes);
    double *times = memory_zeroed(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = INFINITY;
    double best_ns = INFINITY;
    bool sound = true;
    for (size_t turn = 0; sound && turn < ROUNDS * count; turn++) {
        size_t i = turn % count;
        if (*best && race->running_s > RUNNING_BUDGET_S)
            break;
        bool beaten = turn >= count && !(times[i] < best_ns * CONTENDER);
        if (recipes->items[i].reserve || beaten)
            continue;
        if (!time_recipe(race, &recipes->items[i], &times[i], why)) {
            sound = gives_way(why);
        } else if (times[i] < best_ns) {
            best_ns = times[i];
            *best = &recipes->items[i];
        }
    }
    free(times);
    return sound;
}

const recipe *trial_choose(device *dev, const op_request *request, const recipe_list *recipes,
                           fault *why)
{
    trial race = {.dev = dev, .request = request};
    size_t entrants = 0;
    for (size_t i = 0; i < recipes->count; i++)
        entrants += !recipes->items[i].reserve;
    const recipe *best = NULL;
    if (entrants > 1 && !run_rounds(&race, recipes, &best, why))
        return NULL;
    return best ? best : first_that_builds(&race, recipes, why);
}
