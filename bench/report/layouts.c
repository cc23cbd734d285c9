#include "report/layouts.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"

#define MEASURE(quantity, text)                                                                    \
    {                                                                                              \
        .what = (quantity), .title = (text)                                                        \
    }
#define TIME MEASURE(SHOW_TIME, "time")
#define COMPUTE MEASURE(SHOW_COMPUTE, "GFLOP/s")
#define BANDWIDTH MEASURE(SHOW_BANDWIDTH, "GB/s")
#define OVER_NAIVE MEASURE(SHOW_OVER_NAIVE, "vs naive")
#define OVER_LIBRARY MEASURE(SHOW_OVER_LIBRARY, "vs library")

static const layout layouts[] = {
    {
        .suite = "dispatch",
        .names_waits = true,
        .clock = METRIC_HOST,
        .measures = {{SHOW_TIME, "per batch", PER_UNIT},
                     {SHOW_TIME, "per dispatch", PER_OPERATION}},
    },
    {
        .suite = "gemm",
        .clock = METRIC_DEVICE,
        .measures = {TIME, COMPUTE, OVER_NAIVE, OVER_LIBRARY},
        .variants_side_by_side = true,
    },
    {
        .suite = "matvec",
        .clock = METRIC_HOST,
        .measures = {TIME, COMPUTE, BANDWIDTH, OVER_LIBRARY},
    },
    {
        .suite = "chain",
        .clock = METRIC_HOST,
        .measures = {{SHOW_TIME, "complete/chain", PER_CHAIN},
                     {SHOW_SUBMIT_TIME, "submit/chain", PER_CHAIN},
                     {SHOW_TIME, "complete/op", PER_OPERATION},
                     {SHOW_SUBMIT_TIME, "submit/op", PER_OPERATION}},
        .remark = "Submit is the host's time until the calls return; complete ends when the work "
                  "is done.",
    },
    {.suite = "transfer",
     .clock = METRIC_HOST,
     .measures = {TIME, BANDWIDTH},
     .size_is_bytes = true},
    {.suite = "stream", .clock = METRIC_DEVICE, .measures = {TIME, BANDWIDTH}},
    {
        .suite = "peak",
        .clock = METRIC_DEVICE,
        .measures = {COMPUTE},
        .remark = "A multiply-add counts as two operations, for integers too.",
    },
    {
        .suite = "offload",
        .clock = METRIC_HOST,
        .measures = {TIME, MEASURE(SHOW_CHOSEN, "winner"), MEASURE(SHOW_CHOSEN, "dominant")},
        .has_own_winners = true,
    },
    {.suite = "alloc", .clock = METRIC_HOST, .measures = {TIME, BANDWIDTH}, .size_is_bytes = true},
    {.suite = "startup", .clock = METRIC_HOST, .measures = {TIME}},
    {
        .suite = "kernel",
        .clock = METRIC_DEVICE,
        .measures = {TIME, COMPUTE, BANDWIDTH},
        .unstated = "source entry arg expect threads bytes flops tolerance hash",
    },
    {
        .suite = "timer",
        .clock = METRIC_HOST,
        .measures = {MEASURE(SHOW_HOST_TIME, "host clock"),
                     MEASURE(SHOW_DEVICE_TIME, "device clock")},
        .size_is_bytes = true,
    },
};

const layout *layout_of(const char *suite)
{
    static const layout generic = {.clock = METRIC_HOST, .measures = {TIME, COMPUTE, BANDWIDTH}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (text_equal(layouts[i].suite, suite))
            return &layouts[i];
    }
    return &generic;
}

report_metric row_clock(const result_row *row, const report_options *options)
{
    report_metric clock = options->metric ? options->metric : layout_of(row->suite)->clock;
    return row_time(row, clock) || !row_time(row, other_clock(clock)) ? clock : other_clock(clock);
}
