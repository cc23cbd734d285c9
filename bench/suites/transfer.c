/* Copies between the host and the device, and within the device. */
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "report/view.h"
#include "runner/experiment.h"
#include "runner/suite.h"
#include "suites/operands.h"

static const key_spec keys[] = {
    {.name = "size",
     .type = KEY_BYTES,
     .flags = KEY_LABELLED,
     .fallback = "4, 64Ki, 1Mi, 64Mi",
     .help = "bytes to move"},
    {.name = "direction",
     .type = KEY_CHOICE,
     .choices = "upload download copy roundtrip",
     .fallback = "upload, download, copy, roundtrip",
     .help = "to the device, from it, within it, or there and back"},
    {.name = "memory",
     .type = KEY_CHOICE,
     .choices = "pinned pageable",
     .fallback = "pinned, pageable",
     .help = "the host's side; a copy has none"},
    {0},
};

static draft_verdict refine(case_draft *draft)
{
    if (json_text_is(draft->params, "direction", "copy"))
        draft_overrule(draft, "memory", "device", "a copy has no host's side");
    return DRAFT_KEEP;
}

static work_count work(const json_t *params)
{
    double legs = json_text_is(params, "direction", "roundtrip") ? 2 : 1;
    return (work_count){.ops = legs, .bytes = legs * (double)json_get_count(params, "size")};
}

static bool fits(const device_traits *traits, const json_t *params, fault *why)
{
    uint64_t bytes = json_get_count(params, "size");
    return device_within(bytes, traits->max_buffer_bytes, "bytes in one buffer", why) &&
           device_within(bytes, traits->memory_bytes, "bytes of device memory", why);
}

static bool verify(experiment *exp, fault *why)
{
    return buffer_check(exp->device, exp->program.buffers[exp->program.buffer_count - 1], why);
}

/* The bytes start at the first stop and visit each of the others. */
static bool add_stop(experiment *exp, bool on_host, fault *why)
{
    program *route = &exp->program;
    bool pageable = json_text_is(exp->params, "memory", "pageable");
    program_buffer stop = {
        .name = route->buffer_count ? "the destination" : "the source",
        .type = ELEMENT_F32,
        .bytes = json_get_count(exp->params, "size"),
        .memory = !on_host   ? GPURUN_MEMORY_DEVICE
                  : pageable ? MEMORY_PAGEABLE
                             : GPURUN_MEMORY_PINNED,
        .fill = fill_random,
        .stream = random_stream(exp->seed, 0),
        .output = route->buffer_count > 0,
    };
    const program_buffer *added = experiment_buffer(exp, stop, why);
    if (added && stop.output)
        program_add_copy(route, route->buffers[route->buffer_count - 2], added);
    return added;
}

static void note_conditions(experiment *exp)
{
    bool within_device = json_text_is(exp->params, "direction", "copy");
    bool unified = exp->device->traits.unified_memory;
    if (unified && !within_device)
        row_note(&exp->row, "unified_memory",
                 "the device shares the host's memory: this is a copy within it, over no link");
    if (json_text_is(exp->params, "memory", "pageable") &&
        text_equal(device_property(exp->device, "stages_pageable"), "1"))
        row_note(&exp->row, "staged",
                 "pageable memory goes through a staging buffer, and that copy is timed too");
    if (unified || within_device)
        experiment_note_cache(exp,
                              size_mul(exp->program.buffers[0]->bytes, exp->program.buffer_count));
}

static bool prepare(experiment *exp, fault *why)
{
    bool both_ways = json_text_is(exp->params, "direction", "roundtrip");
    bool up = both_ways || json_text_is(exp->params, "direction", "upload");
    bool down = json_text_is(exp->params, "direction", "download");
    if (!add_stop(exp, up, why) || !add_stop(exp, down, why) ||
        (both_ways && !add_stop(exp, true, why)))
        return false;
    exp->verify = verify;
    /* The host does part of a pageable transfer, which the device's clock would miss. */
    exp->host_only = json_text_is(exp->params, "memory", "pageable");
    if (up && !exp->host_only && text_equal(device_property(exp->device, "caches_uploads"), "1")) {
        exp->host_only = true;
        row_note(
            &exp->row, "cached_uploads",
            "no device time: uploads that follow each other would come from the device's cache");
        row_note_is_about(&exp->row, "cached_uploads", "device");
    }
    note_conditions(exp);
    return true;
}

static const view_plot plots[] = {
    {
        .title = "Transfer",
        .text = "The rate of one transfer, to completion. Higher is better.",
        .along = "size",
        .x = {"size", "bytes"},
        .y = {"GB/s", "linear"},
        .what = SHOW_BANDWIDTH,
        .dashed = "memory",
        .solid = "pinned",
        .titled = "direction",
    },
    {0},
};

static const view_score scores[] = {
    {"Upload", SHOW_BANDWIDTH, "direction", "upload", .stated = "size memory"},
    {"Download", SHOW_BANDWIDTH, "direction", "download", .stated = "size memory"},
    {0},
};

/* Large enough that the launch doesn't count. */
static bool fills_link(const result_row *row)
{
    return json_text_is(row->params, "memory", "pinned") && row->work.bytes >= 8 * MIB &&
           (json_text_is(row->params, "direction", "upload") ||
            json_text_is(row->params, "direction", "download")) &&
           !row_note_text(row, "staged") && !row_note_text(row, "unified_memory");
}

static const suite_view view = {
    .self_evident = "direction memory",
    .size_is_bytes = true,
    .plotted_notes = "staged",
    .order = 20,
    .plots = plots,
    .scores = scores,
    .on_cpu = "a memcpy",
    .fills_link = fills_link,
};

const suite suite_transfer = {
    .name = "transfer",
    .summary = "latency and bandwidth of uploads, downloads and device copies",
    .details =
        "One unit of work is one transfer, to completion. A round trip is an upload and then a "
        "download to a second host buffer, with one wait. Pinned memory is the API's page-locked "
        "kind; pageable memory is what malloc gives. A copy stays on the device, so its rows say "
        "memory = device.\n"
        "\n"
        "The source holds random bytes, and every byte of the destination is compared with them.\n"
        "\n"
        "Host time runs from the submitting call until the host knows that the bytes are there; "
        "submit time, until that call returns. Device time is transfers back to back on the "
        "device's clock; pageable rows have none, since the host does part of their work, nor "
        "do uploads that the device would serve from its cache. GB/s "
        "is `size` over the time, twice `size` for a round trip. A copy's bytes count once, where "
        "stream counts the read and the write. Notes say when the device shares the host's "
        "memory, when the backend stages pageable memory, and when the data may stay in cache.",
    .method = 1,
    .rates_on_host = true,
    .keys = keys,
    .view = &view,
    .refine = refine,
    .work = work,
    .fits = fits,
    .shrink = operands_shrink_count,
    .prepare = prepare,
};
