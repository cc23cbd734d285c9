#include "analysis/roofline.h"

#include "base/text.h"

#include <math.h>

/* A kernel may match the roof within noise. Further above it, the roof was not the limit. */
#define HIGHEST_SHARE 105.0

static double microseconds_of(const result_row *row)
{
    return row->device_us.samples ? row->device_us.median : row->host_us.median;
}

static bool is_timed(const result_row *row, const char *device, const char *suite)
{
    return row->status == OUTCOME_OK && text_equal(row->device, device) &&
           text_equal(row->suite, suite) && microseconds_of(row) > 0;
}

roofs roofs_of(const results *record, const char *device)
{
    roofs best = {0};
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        if (is_timed(row, device, "peak") && json_text_is(row->params, "type", "f32"))
            best.flops = fmax(best.flops, row->work.flops / microseconds_of(row));
        if (is_timed(row, device, "stream")) {
            double *rate = row_note_text(row, "in_cache") ? &best.cached_bytes : &best.bytes;
            *rate = fmax(*rate, row->work.bytes / microseconds_of(row));
        }
    }
    return best;
}

static void annotate(result_row *row, const roofs *roof)
{
    double compute_us = row->work.flops / roof->flops;
    double memory_us = row->work.bytes / (roof->bytes > 0 ? roof->bytes : roof->cached_bytes);
    bool memory_binds = memory_us > compute_us;
    double share = 100 * fmax(compute_us, memory_us) / microseconds_of(row);
    row_set_metric(row, "roofline", share, "%", row->device_us.samples ? "device" : "host");
    if (!row->chosen)
        row->chosen = json_object();
    json_set_text(row->chosen, "roof", memory_binds ? "memory" : "compute");

    if (memory_binds && roof->bytes == 0)
        row_note(row, "roofline",
                 "the roofline's bandwidth is from stream arrays that may fit in cache");
    else if (memory_binds && row_note_text(row, "in_cache"))
        row_note(row, "roofline",
                 "the roofline is the memory's bandwidth, which data in cache can pass");
    else if (share > HIGHEST_SHARE)
        row_note(row, "roofline", "faster than the roofline: %s did not find this device's limit",
                 memory_binds ? "stream" : "peak");
}

void roofline_annotate(results *record)
{
    for (size_t index = 0; index < json_array_size(record->devices); index++) {
        const char *device = json_get_text(json_array_get(record->devices, index), "id");
        roofs roof = roofs_of(record, device);
        if (roof.flops == 0 || roof.bytes + roof.cached_bytes == 0)
            continue;
        for (size_t i = 0; i < record->row_count; i++) {
            result_row *row = &record->rows[i];
            /* Half-precision products run on units whose peak was not measured. */
            if ((is_timed(row, device, "gemm") || is_timed(row, device, "matvec")) &&
                !json_text_is(row->params, "type", "f16"))
                annotate(row, &roof);
        }
    }
}
