#include "runner/forecast.h"

#include "base/memory.h"
#include "base/text.h"
#include "plugin/device.h"

#include <math.h>

#define RUNS_A_CASE 5     /* that must fit in `timeout` */
#define NEAR 10.0         /* a size within this factor of the work predicts well */
#define CACHE_CLIFF 10.0  /* how much slower each operation may get further away */
#define SLOWEST_FLOPS 5e7 /* a second; work that is safe at this rate needs no evidence */
#define BYTES_A_FLOP 12.0 /* that take as long, in work that mostly moves data */

/* What the time of a run goes by. */
static double flops_of(const plan_case *item)
{
    work_count work = item->suite->work(item->params);
    return fmax(work.flops, work.bytes / BYTES_A_FLOP);
}

/* One for all the sizes of an experiment on a device. The caller frees it. */
static char *family_of(const target *on, const plan_case *item)
{
    plan_case sizeless = *item;
    sizeless.params = json_copy(item->params);
    json_object_del(sizeless.params, "size");
    sizeless.attachment = NULL; /* its identity follows the size */
    char *name = plan_case_name(&sizeless);
    char *family = text_format("%s %s", on->id, name);
    free(name);
    json_decref(sizeless.params);
    return family;
}

/* Only the largest size is kept: it has the least overhead in it. */
void forecast_learn(json_t *evidence, const target *on, const plan_case *item, double seconds)
{
    if (!item->suite->shrink || !(seconds > 0))
        return;
    char *family = family_of(on, item);
    double flops = flops_of(item);
    if (flops > json_get_real(json_object_get(evidence, family), "flops"))
        json_object_set_new(evidence, family,
                            json_pack("{sfsf}", "flops", flops, "seconds", seconds));
    free(family);
}

static void probe(run *session, json_t *evidence, target *on, const plan_case *item, bool first)
{
    /* On a fast device the first settles it, however poor its kernel. */
    share part = {on, item, .samples = 1, .host_only = true, .untuned = first};
    fault ignored;
    if (target_start(on, &ignored) && share_take(session, &part, &ignored))
        forecast_learn(evidence, on, item, series_median(&part.host) * 1e-6);
    share_clear(&part);
}

/* The seconds of one run, in proportion to the largest size known; 0 if none is. */
static double predict(const json_t *evidence, const target *on, const plan_case *item,
                      double *ratio)
{
    char *family = family_of(on, item);
    const json_t *known = json_object_get(evidence, family);
    free(family);
    *ratio = known ? flops_of(item) / json_get_real(known, "flops") : INFINITY;
    return known ? json_get_real(known, "seconds") * *ratio : 0;
}

static bool has_time(run *session, json_t *evidence, target *on, const plan_case *item, fault *why)
{
    device_traits traits = device_traits_of(on->properties);
    double allowed = fmin(item->sampling.timeout / RUNS_A_CASE, device_longest_work_s(&traits));
    double ratio;
    double seconds = predict(evidence, on, item, &ratio);
    bool surely = flops_of(item) / SLOWEST_FLOPS < allowed ||
                  (seconds > 0 && seconds * CACHE_CLIFF < allowed);
    if (surely)
        return true;

    plan_case smaller = *item;
    smaller.params = json_copy(item->params);
    smaller.sampling.warmup = 0;
    if (ratio > NEAR && item->suite->shrink(smaller.params) &&
        has_time(session, evidence, on, &smaller, why)) {
        /* What was learnt on the way down may settle it. */
        seconds = predict(evidence, on, item, &ratio);
        if (seconds == 0 || seconds * CACHE_CLIFF >= allowed)
            probe(session, evidence, on, &smaller, seconds == 0);
    }
    json_decref(smaller.params);

    seconds = predict(evidence, on, item, &ratio);
    if (seconds * RUNS_A_CASE > item->sampling.timeout)
        return fault_skip(why, "time_limit", "smaller sizes predict %s for %d runs; timeout is %s",
                          text_seconds(seconds * RUNS_A_CASE).text, RUNS_A_CASE,
                          text_seconds(item->sampling.timeout).text);
    return device_within_watchdog(&traits, seconds, "smaller sizes predict", why);
}

/* By the best rates that the device has shown, so that a slow one spends nothing on finding out. */
static bool is_in_reach(const results *record, const target *on, const plan_case *item, fault *why)
{
    double flops = 0, bytes = 0;
    for (const result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        const time_summary *time = time_exists(&row->device_us) ? &row->device_us : &row->host_us;
        if (!time_exists(time) || !text_equal(row->device, on->id))
            continue;
        flops = fmax(flops, 1e6 * row->work.flops / time->median);
        if (!row_note_text(row, "in_cache"))
            bytes = fmax(bytes, 1e6 * row->work.bytes / time->median);
    }
    work_count work = item->suite->work(item->params);
    double seconds = fmax(flops > 0 ? work.flops / flops : 0, bytes > 0 ? work.bytes / bytes : 0);
    return seconds <= item->sampling.skip_over ||
           fault_skip(why, OUT_OF_REACH, "one run would take %s or more; skip_over is %s",
                      text_seconds(seconds).text, text_seconds(item->sampling.skip_over).text);
}

bool forecast_allows(run *session, json_t *evidence, target *on, const plan_case *item, fault *why)
{
    if (item->sampling.skip_over > 0 && !is_in_reach(run_results(session), on, item, why))
        return false;
    device_traits traits = device_traits_of(on->properties);
    if (item->suite->fits && !item->suite->fits(&traits, item->params, why))
        return false;
    return !item->suite->shrink || has_time(session, evidence, on, item, why);
}
