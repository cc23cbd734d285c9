#include "runner/measurement.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "runner/suite.h"

#include <math.h>

#define FEWEST_WORKERS 4 /* with fewer, Student's t makes the interval too wide to tell much */
/* A case's workers may together spend this many times `time` on all but sampling. */
#define SETUP_ALLOWANCE 10
#define LEAST_ALLOWANCE_S 0.25
/* The first worker also tunes and fills the driver's cache, so the second shows the usual cost. */
#define PILOT_WORKERS 2
/* A GPU's true clock moves by a step of this size, unreported, and stays there for minutes. */
#define CLOCK_STEP 0.008

/* `unfinished` is {done, workers, repeats, metrics: {NAME: [each worker's]}, and a history for each
 * time}. `workers` is of one measurement. */
static size_t workers_of(const result_row *row)
{
    return size_min(size_max(1, json_get_count(row->unfinished, "workers")), MEASUREMENT_WORKERS);
}

static size_t done_of(const result_row *row)
{
    return json_get_count(row->unfinished, "done");
}

static size_t planned_of(const result_row *row)
{
    return size_mul(workers_of(row), json_get_count(row->unfinished, "repeats"));
}

void measurement_begin(result_row *row, const sampling *settings, unsigned repeats)
{
    row->unfinished = json_object();
    json_set_count(row->unfinished, "done", 0);
    json_set_count(row->unfinished, "workers",
                   size_min(MEASUREMENT_WORKERS, settings->samples ? settings->samples : SIZE_MAX));
    json_set_count(row->unfinished, "repeats", repeats);
}

share measurement_next(const lane *one)
{
    const sampling *settings = &one->item->sampling;
    size_t workers = workers_of(&one->row);
    size_t done = done_of(&one->row);
    return (share){
        .on = one->target,
        .item = one->item,
        .index = done,
        .seconds = settings->time / (double)workers,
        .samples = settings->samples / workers + (done % workers < settings->samples % workers),
        .hint = json_get_text(one->row.chosen, "tile"),
        .decided = done ? one->row.chosen : NULL,
    };
}

size_t measurement_round(const result_row *row)
{
    size_t workers = workers_of(row);
    size_t place = done_of(row) % workers;
    if (place >= PILOT_WORKERS)
        place = PILOT_WORKERS - 1 +
                (place + 1 - PILOT_WORKERS) * (MEASUREMENT_WORKERS - PILOT_WORKERS) /
                    (workers - PILOT_WORKERS);
    return done_of(row) / workers * MEASUREMENT_WORKERS + place;
}

double measurement_progress(const result_row *row)
{
    return row->unfinished ? (double)done_of(row) / (double)size_max(1, planned_of(row)) : 1;
}

/* By the cost of setting up alone: to stop when the figures agree would narrow the interval. */
static void settle_workers(result_row *row, const share *part)
{
    const sampling *settings = &part->item->sampling;
    if (part->index + 1 != PILOT_WORKERS || settings->samples)
        return;
    double allowance = fmax(LEAST_ALLOWANCE_S, SETUP_ALLOWANCE * settings->time);
    double afforded = allowance / fmax(part->setup_seconds, 1e-6);
    /* A software device's runs may take seconds, and its figures only stand in for a GPU's. */
    double fewest = FEWEST_WORKERS - json_text_is(part->on->properties, "kind", "software");
    json_set_count(row->unfinished, "workers",
                   (uint64_t)fmin(fmax(afforded, fewest), MEASUREMENT_WORKERS));
}

/* ---- What the workers say beside their times ---- */

static void take_choices(result_row *row, const result_row *first)
{
    json_decref(row->chosen);
    row->chosen = first->chosen ? json_deep_copy(first->chosen) : json_object();
    if (first->check) {
        free(row->check);
        row->check = text_copy(first->check);
    }
    if (first->method > 0)
        row->method = first->method;
    if (first->work.ops > 0)
        row->work = first->work;
}

static void add_new_notes(result_row *row, const result_row *remarks)
{
    size_t index;
    const json_t *note;
    json_array_foreach (remarks->notes, index, note) {
        if (!row->notes)
            row->notes = json_array();
        if (!row_note_text(row, json_get_text(note, "code")))
            json_array_append_new(row->notes, json_deep_copy(note));
    }
}

static void add_metrics(result_row *row, const result_row *remarks)
{
    json_t *histories = json_ensure(row->unfinished, "metrics", JSON_OBJECT);
    const char *name;
    json_t *metric;
    json_object_foreach (remarks->metrics, name, metric) {
        json_t *history = json_ensure(histories, name, JSON_ARRAY);
        json_array_append(history, json_object_get(metric, "value"));
        series values = {0};
        series_add_json(&values, history);
        row_set_metric(row, name, series_median(&values), json_get_text(metric, "unit"),
                       json_get_text(metric, "clock"));
        free(values.values);
    }
}

/* The row gets each worker's notes and the median of each metric, but the first worker that
 * distrusts the timer gives its own verdict and metrics. */
static void add_remarks(result_row *row, const result_row *remarks)
{
    bool distrusted = row_distrusts_timer(row);
    if (!distrusted && row_distrusts_timer(remarks)) {
        row_remove_note(row, "verdict");
        json_object_del(row->unfinished, "metrics");
    }
    if (!distrusted)
        add_metrics(row, remarks);
    add_new_notes(row, remarks);
}

/* ---- What follows from the times ---- */

static void set_rate(result_row *row, const suite *of, const char *name, double amount,
                     const char *unit)
{
    bool on_device = !of->rates_on_host && time_exists(&row->device_us);
    double microseconds = on_device ? row->device_us.median : row->host_us.median;
    if (amount > 0 && !json_object_get(json_object_get(row->unfinished, "metrics"), name))
        row_set_metric(row, name, amount / microseconds * 1e-3, unit,
                       on_device ? "device" : "host");
}

static void set_rates(result_row *row, const suite *of)
{
    set_rate(row, of, "compute", row->work.flops, "GFLOP/s");
    set_rate(row, of, "bandwidth", row->work.bytes, "GB/s");
}

static bool is_wide(const time_summary *time, double noise)
{
    return time->samples && time->ci_high > (1 + noise) * time->median;
}

static void note_interval(result_row *row, const sampling *settings)
{
    bool host = is_wide(&row->host_us, settings->noise);
    bool device = is_wide(&row->device_us, settings->noise);
    if (settings->samples || !(host || device))
        return;
    const char *clock = host && device ? NULL : host ? "host" : "device";
    const char *which = !clock ? "both clocks" : host ? "host's clock" : "device's clock";
    row_note(row, "unconverged", "the interval did not narrow to %.3g%% in time (%s)",
             100 * settings->noise, which);
    if (clock)
        row_note_is_about(row, "unconverged", clock);
}

/* The host's time holds the device's, unless the device changed speed between their samples. */
static void note_slowing(result_row *row, const target *on)
{
    if (target_is_gpu(on) && time_exists(&row->device_us) &&
        row->device_us.ci_low > 1.1 * row->host_us.ci_high && !row_note_text(row, "clocks_dropped"))
        row_note(row, "clocks_dropped",
                 "the device slowed down: its own time is %.0f%% longer than the host's",
                 100 * (row->device_us.median / row->host_us.median - 1));
}

static void widen(time_summary *time, double fraction)
{
    if (!time_has_interval(time))
        return;
    time->ci_low = fmin(time->ci_low, time->median / (1 + fraction));
    time->ci_high = fmax(time->ci_high, time->median * (1 + fraction));
}

/* No run is long enough to see this, so it is allowed for. Work that only moves data goes by the
 * memory's clock, which is steady. */
static void allow_for_clock_step(result_row *row, const target *on)
{
    bool moves_data = row->work.bytes > 0 && !(row->work.flops > row->work.bytes);
    if (!target_is_gpu(on) || moves_data || !time_exists(&row->device_us))
        return;
    widen(&row->device_us, CLOCK_STEP);
    widen(&row->host_us, CLOCK_STEP * fmin(1, row->device_us.median / row->host_us.median));
    row_round_times(row);
}

static void finish(result_row *row, const target *on, const plan_case *item)
{
    /* A timer that failed in most workers is not to be believed in the rest. */
    if (2 * row->device_us.workers < row->host_us.workers) {
        free(row->device_us.runs);
        row->device_us = (time_summary){0};
        set_rates(row, item->suite);
    }
    row_remove_note(row, "unfinished");
    note_interval(row, &item->sampling);
    note_slowing(row, on);
    json_decref(row->unfinished);
    row->unfinished = NULL;
}

static void add_time(result_row *row, const char *name, time_summary *time, series *samples)
{
    time_add_worker(time, json_ensure(row->unfinished, name, JSON_OBJECT), samples,
                    workers_of(row));
}

void measurement_add(result_row *row, share *part)
{
    if (part->index == 0)
        take_choices(row, &part->remarks);
    settle_workers(row, part);
    add_remarks(row, &part->remarks);
    add_time(row, "host", &row->host_us, &part->host);
    add_time(row, "submit", &row->submit_us, &part->submit);
    add_time(row, "device", &row->device_us, &part->device);
    row_round_times(row);
    set_rates(row, part->item->suite);
    json_set_count(row->unfinished, "done", part->index + 1);
    if (!time_exists(&row->host_us))
        row_set_fault(row,
                      &(fault){OUTCOME_FAILED, "no_time", "the host's clock measured no time"});
    else if (done_of(row) >= planned_of(row))
        finish(row, part->on, part->item);
    else
        row_note(row, "unfinished", "unfinished: only %zu of its %zu workers had measured it",
                 done_of(row), planned_of(row));
    allow_for_clock_step(row, part->on);
}

void measurement_cut_short(lane *one, const fault *why)
{
    row_note(&one->row, "few_workers", "only %zu of its %zu workers could measure it: %s",
             done_of(&one->row), planned_of(&one->row), why->text);
    finish(&one->row, one->target, one->item);
}
