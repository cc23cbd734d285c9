#include "suites/decode/decode.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/roofline.h"

#include <math.h>

static double metric(const result_row *row, const char *name)
{
    const json_t *value = json_object_get(json_object_get(row->metrics, name), "value");
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool is_measured(const result_row *row)
{
    return text_equal(row->suite, "decode") && row_time(row, METRIC_HOST);
}

/* A model from a file has a hash. */
static bool is_toy(const result_row *row)
{
    return json_text_is(row->params, "model", "tiny") && !json_object_get(row->params, "hash");
}

static bool is_real(const result_row *row)
{
    return !is_toy(row);
}

/* Tables show metrics in the order in which they were set. */
static void set_last(result_row *row, const char *name, double value, const char *unit,
                     const char *clock)
{
    json_object_del(row->metrics, name);
    row_set_metric(row, name, value, unit, clock);
}

static void annotate_row(const results *record, result_row *row)
{
    double time = row->host_us.median, launches = metric(row, "launches");
    /* One part is what the others leave. They were timed apart from the token, so noise could make
     * them more than it. */
    const json_t *measured = json_object_get(row->metrics, "weights");
    bool on_device = json_text_is(measured, "clock", "device");
    const char *clock = on_device ? "device" : "host";
    double attention = metric(row, "attention");
    double launch = fmin(metric(row, "launch_and_wait"), time);
    if (on_device) {
        double kernels = metric(row, "weights") + attention;
        launch = fmax(time - kernels, 0);
        attention *= kernels > time ? time / kernels : 1;
    }
    attention = fmin(attention, time - launch);
    roofs roof;
    roofs_find(record, row->device, "f32", &roof);
    bool rated = roof.bytes > 0 && !roof.maybe_cached;
    set_last(row, "token_rate", 1e6 / time, "tokens/s", "host");
    set_last(row, "token_yield", 1 / metric(row, "energy"), "tokens/J", NULL);
    set_last(row, "bandwidth_share", rated ? 100 * row->work.bytes / time / roof.bytes : NAN, "%",
             "host");
    set_last(row, "launches", launches, "calls", NULL);
    set_last(row, "weights", time - launch - attention, "us", clock);
    set_last(row, "attention", attention, "us", clock);
    set_last(row, "launch_and_wait", launch, "us", "host");
}

static void annotate(results *record)
{
    for (size_t i = 0; i < record->row_count; i++)
        if (is_measured(&record->rows[i]) && isfinite(metric(&record->rows[i], "attention")))
            annotate_row(record, &record->rows[i]);
}

static bool precedes(const result_row *row, const result_row *other)
{
    return row->work.bytes > other->work.bytes ||
           (row->work.bytes == other->work.bytes && row->host_us.median < other->host_us.median);
}

/* Of the case that reads the most, its fastest variant and mode. */
static const result_row *headline(const overview *of, const char *device_id)
{
    const result_row *best = NULL;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *row = of->rows.rows[i];
        if (!is_measured(row) || is_toy(row) || !text_equal(row->device, device_id) ||
            !isfinite(metric(row, "weights")))
            continue;
        if (!best || precedes(row, best))
            best = row;
    }
    return best;
}

/* The device with the best headline; a GPU, if any has one. */
static size_t leader(const overview *of)
{
    size_t best = 0;
    const result_row *held = NULL;
    for (size_t i = 0; i < of->device_count; i++) {
        const result_row *row = headline(of, of->devices[i].id);
        int gain = overview_is_gpu(&of->devices[i]) - overview_is_gpu(&of->devices[best]);
        if (row && (!held || gain > 0 || (gain == 0 && precedes(row, held)))) {
            best = i;
            held = row;
        }
    }
    return best;
}

static char *limit_of(const result_row *row)
{
    double weights = metric(row, "weights"), attention = metric(row, "attention");
    double launch = metric(row, "launch_and_wait"), most = fmax(weights, fmax(attention, launch));
    char *text = most == weights ? text_copy("the weights")
                 : most == attention
                     ? text_copy("attention")
                     : text_format("%.0f launches and the wait", metric(row, "launches"));
    text_append(&text, ", at %.0f%% of a token's time", 100 * most / row->host_us.median);
    if (isfinite(metric(row, "bandwidth_share")) && !row_note_text(row, "in_cache"))
        text_append(&text, "; it uses %.0f%% of the measured bandwidth",
                    metric(row, "bandwidth_share"));
    return text;
}

static bool has_only_toys(const overview *of)
{
    size_t toys = 0, all = 0;
    for (size_t i = 0; i < of->rows.count; i++) {
        all += is_measured(of->rows.rows[i]);
        toys += is_measured(of->rows.rows[i]) && is_toy(of->rows.rows[i]);
    }
    return toys && toys == all;
}

static void add_findings(entries *into, const overview *of)
{
    if (has_only_toys(of))
        entries_add(into, text_copy("Decode"),
                    text_copy("The toy model shows only that decoding works. For a real model's "
                              "speed, run: gpurun decode"),
                    TONE_PLAIN);
    for (size_t i = 0; i < of->device_count; i++) {
        const result_row *row = headline(of, of->devices[i].id);
        if (!row || (of->brief && i != leader(of)))
            continue;
        char *what = json_as_text(json_object_get(row->params, "model"));
        list_append(&what, " in ", json_as_text(json_object_get(row->params, "type")));
        char *how = text_format("context %.0f", json_get_real(row->params, "context"));
        list_append(&how, ", ", json_as_text(json_object_get(row->params, "variant")));
        list_append(&how, ", ", json_as_text(json_object_get(row->params, "mode")));
        char *rate = figure_text(1e6 / time_figure(&row->host_us, of->options->stat));
        char *limit = limit_of(row);
        entries_add(into, text_copy("Decode"),
                    text_format("%s runs %s at %s tokens/s (%s), limited by %s.",
                                of->devices[i].name, what ? what : "a model", rate ? rate : "?",
                                how, limit),
                    TONE_PLAIN);
        free(what);
        free(how);
        free(rate);
        free(limit);
    }
}

static const view_column columns[] = {
    {"time", .what = SHOW_TIME},
    {"GB/s", .what = SHOW_BANDWIDTH},
    {0},
};

static const view_score scores[] = {
    {"Decode", SHOW_TIME, .takes = is_real, .stated = "model type context",
     .per_second = "tokens/s", .of_largest = true},
    {"Decode of a toy model", SHOW_TIME, .takes = is_toy, .stated = "type context",
     .per_second = "tokens/s", .of_largest = true, .unranked = true},
    {0},
};

static const view_split split = {"Decode", "Where a token's time goes.",
                                 "weights attention launch_and_wait"};

const suite_view decode_view = {
    .columns = columns,
    .caption = "Weights and attention are what their kernels add to a token of empty ones; launch "
               "and wait is the rest.",
    .unstated = "hash",
    .order = 65,
    .scores = scores,
    .split = &split,
    .annotate = annotate,
    .add_findings = add_findings,
};
