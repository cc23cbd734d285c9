/* From samples to a row. */
#include "runner/tally.h"

#include "base/memory.h"
#include "base/text.h"
#include "runner/remarks.h"
#include "suites/suite.h"

#include <math.h>

tally tally_begin(lane *one, unsigned passes, const char *hint)
{
    one->row = (result_row){0};
    one->findings = NULL;
    return (tally){
        .lane = one,
        .hint = text_copy(hint),
        .passes = passes,
        .host = memory_zeroed(passes, sizeof(series)),
        .submit = memory_zeroed(passes, sizeof(series)),
        .device = memory_zeroed(passes, sizeof(series)),
        .remarks = memory_zeroed(passes, sizeof(result_row)),
    };
}

void tally_fail(tally *sum, const fault *why)
{
    if (sum->fault)
        return;
    sum->fault = memory_zeroed(1, sizeof *sum->fault);
    *sum->fault = *why;
}

void tally_stop(tally *sum)
{
    tally_fail(sum, &(fault){OUTCOME_FAILED, "stopped", "the run was stopped"});
}

static bool is_wide(const time_summary *time, double noise)
{
    double reach = fmax(time->median - time->ci_low, time->ci_high - time->median);
    return time->samples && (time->samples < SERIES_FEWEST || reach > noise * time->median);
}

void tally_note_interval(result_row *row, const sampling *settings)
{
    bool host = is_wide(&row->host_us, settings->noise);
    bool device = is_wide(&row->device_us, settings->noise);
    if (settings->samples || !(host || device))
        return;
    const time_summary *times[] = {host ? &row->host_us : NULL, device ? &row->device_us : NULL};
    bool few = true;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        few = few && (!times[i] || times[i]->samples < SERIES_FEWEST);
    const char *clock = host && device ? NULL : host ? "host" : "device";
    const char *which = !clock ? "both clocks" : host ? "host's clock" : "device's clock";
    if (few)
        row_note(row, "unconverged", "too few samples for a 95%% interval: ± is their range (%s)",
                 which);
    else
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
                 "the device slowed down: its own time is %.0f%% longer "
                 "than the host's",
                 100 * (row->device_us.median / row->host_us.median - 1));
}

static void set_rate(result_row *row, const suite *of, const char *name, double amount,
                     const char *unit)
{
    bool on_device = !of->rates_on_host && time_exists(&row->device_us);
    double microseconds = on_device ? row->device_us.median : row->host_us.median;
    if (amount > 0 && !json_object_get(row->metrics, name))
        row_set_metric(row, name, amount / microseconds * 1e-3, unit,
                       on_device ? "device" : "host");
}

static void free_series(series *passes, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        free(passes[i].values);
    free(passes);
}

void tally_finish(tally *sum)
{
    const plan_case *item = sum->lane->item;
    result_row *row = &sum->lane->row;
    *row = run_blank_row(sum->lane->target, item);
    if (!sum->fault) {
        remarks_merge(row, sum->remarks, sum->passes);
        row->host_us = series_summarize(sum->host, sum->passes);
        row->submit_us = series_summarize(sum->submit, sum->passes);
        row->device_us = series_summarize(sum->device, sum->passes);
        row_round_times(row);
        tally_note_interval(row, &item->sampling);
        note_slowing(row, sum->lane->target);
        if (sum->release_fault)
            row_note(row, "release_fault", "while freeing, after the check: %s",
                     sum->release_fault);
        set_rate(row, item->suite, "compute", row->work.flops, "GFLOP/s");
        set_rate(row, item->suite, "bandwidth", row->work.bytes, "GB/s");
    }
    if (!sum->fault && !time_exists(&row->host_us)) {
        fault why;
        fault_set(&why, OUTCOME_FAILED, "no_time", "the host's clock measured no time");
        tally_fail(sum, &why);
    }
    if (sum->fault)
        row_set_fault(row, sum->fault);
    free_series(sum->host, sum->passes);
    free_series(sum->submit, sum->passes);
    free_series(sum->device, sum->passes);
    for (unsigned i = 0; i < sum->passes; i++)
        row_clear(&sum->remarks[i]);
    free(sum->remarks);
    free(sum->fault);
    free(sum->release_fault);
    free(sum->hint);
    *sum = (tally){0};
}
