/* Runs references, and rates rows against them. */
#include "suites/kernel/reference.h"

#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/kernel.h"
#include "suites/kernel/steps.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* The files of the outputs, by name; NULL if the temporary folder could not take one. */
static json_t *list_answers(const plan_case *item, const char *folder)
{
    kernel_launch launch;
    launch_error error;
    bool complete = launch_read_case(item->params, item->attachment, &launch, &error);
    json_t *answers = json_object();
    for (size_t i = 0; complete && i < launch.arg_count; i++) {
        if (!argument_needs_peer(&launch.args[i]))
            continue;
        char *path = kernel_copy_path(folder, i);
        npy_array answer;
        complete = npy_open(path, &answer, &error.cause);
        npy_close(&answer);
        json_object_set_new(answers, launch.args[i].name, json_string_nocheck(path));
        free(path);
    }
    launch_clear(&launch);
    if (complete)
        return answers;
    json_decref(answers);
    return NULL;
}

/* Sets `answers` in `found`, or adds to its `no_answers`. */
static void try_target(run *session, target *on, const plan_case *item, json_t *found)
{
    if (!on || json_object_get(found, "answers") || run_stopped(session))
        return;
    lane one = {.target = on, .item = item};
    run_measure(session, &one, 1);
    const bool ran = one.row.status == OUTCOME_OK;
    json_t *answers = ran ? list_answers(item, json_get_text(item->attachment, "copies")) : NULL;
    if (answers)
        json_object_set_new(found, "answers", answers);
    else if (!text_equal(one.row.reason_code, "no_source"))
        json_object_set_new(
            found, "no_answers",
            json_sprintf("on %s, %s", on->id,
                         ran ? "the temporary folder had no room" : one.row.reason));
    lane_clear(&one);
}

static bool is_selected(run *session, const char *backend)
{
    for (size_t i = 0; run_target_at(session, i); i++)
        if (text_equal(run_target_at(session, i)->backend, backend))
            return true;
    return false;
}

/* The run's own devices first, and then any backend for which it has a source. */
static void try_targets(run *session, const plan_case *item, json_t *found)
{
    for (size_t i = 0; run_target_at(session, i); i++)
        try_target(session, run_target_at(session, i), item, found);
    const char *key;
    json_t *file;
    json_object_foreach (json_object_get(item->attachment, "files"), key, file) {
        const char *backend = source_key_backend(item->params, key);
        backend = backend ? backend : "cpu";
        fault ignored;
        if (!json_object_get(found, "answers") && !is_selected(session, backend))
            try_target(session, run_baseline(session, backend, &ignored), item, found);
    }
}

static json_t *find_answers(run *session, const plan_case *ours, const json_t *reference,
                            size_t serial)
{
    fault why;
    const char *scratch = run_scratch(session, &why);
    if (!scratch)
        return json_pack("{so}", "no_answers", json_text(why.text));
    char *folder = text_format("%s/reference-%zu", scratch, serial);
    json_t *found = json_pack("{ss}", "no_answers", "no backend here takes its source");
    plan_case item = *ours;
    item.params = json_object_get(reference, "params");
    item.attachment = json_copy(json_object_get(reference, "attachment"));
    item.baseline = NULL;
    item.sampling.samples = 1;
    item.sampling.warmup = 0;
    json_object_set(item.attachment, "streams", json_object_get(reference, "streams"));
    json_set_text(item.attachment, "copies", folder);
    if (mkdir(folder, 0700) == 0)
        try_targets(session, &item, found);
    else
        json_set_text(found, "no_answers", strerror(errno));
    if (json_object_get(found, "answers"))
        json_object_del(found, "no_answers");
    json_decref(item.attachment);
    free(folder);
    return found;
}

void reference_run(run *session, const plan_case *item)
{
    const json_t *reference = json_object_get(item->attachment, "reference");
    if (!reference)
        return;
    json_t *known = json_ensure(run_memo(session), "kernel_answers", JSON_OBJECT);
    char *key = json_as_text(reference);
    text_append(&key, " %llu", (unsigned long long)item->sampling.seed);
    if (!json_object_get(known, key)) {
        json_object_set_new(known, key,
                            find_answers(session, item, reference, json_object_size(known)));
        run_stop_workers(session); /* a search times with workers of its own */
    }
    /* Into the plan's own case, which is what later workers get. */
    json_object_update(item->attachment, json_object_get(known, key));
    free(key);
}

/* ---- Speed ---- */

static bool is_rival(const result_row *row, const result_row *other, const char *section)
{
    static const char *const alike[] = {"size", "mode", "wait", "idle", "cache"};
    if (other->status != OUTCOME_OK || row_is_probe(other) ||
        !text_equal(other->device, row->device) || !ascii_same(other->section, section) ||
        row_note_text(other, "disagrees"))
        return false;
    for (size_t i = 0; i < sizeof alike / sizeof *alike; i++) {
        const json_t *ours = json_object_get(row->params, alike[i]);
        const json_t *theirs = json_object_get(other->params, alike[i]);
        if (ours != theirs && !json_equal(ours, theirs))
            return false;
    }
    return true;
}

/* Rows of that section whose arguments or defines differ from each other may be of different
 * problems, so the one that has most of ours stands for it; and of those, the fastest. */
static size_t likeness(const result_row *row, const result_row *other)
{
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach (row->params, key, value) {
        if (ascii_prefix(key, "arg.") || ascii_prefix(key, "define.") || text_equal(key, "entry"))
            count += (size_t)json_equal(value, json_object_get(other->params, key));
    }
    return count;
}

static const time_summary *faster(const time_summary *best, const time_summary *other)
{
    return time_exists(other) && !(best && best->median <= other->median) ? other : best;
}

static bool is_apart(const time_summary *one, const time_summary *other)
{
    return time_surely_less(one, other) || time_surely_less(other, one);
}

static void rate_row(const results *record, result_row *row, const char *section)
{
    size_t most = 0;
    const time_summary *host = NULL, *on_device = NULL;
    for (const result_row *other = record->rows; other < record->rows + record->row_count;
         other++) {
        const size_t like = is_rival(row, other, section) ? 1 + likeness(row, other) : 0;
        if (!like || like < most)
            continue;
        host = faster(like > most ? NULL : host, &other->host_us);
        on_device = faster(like > most ? NULL : on_device, &other->device_us);
        most = like;
    }
    on_device = time_exists(&row->device_us) ? on_device : NULL;
    host = time_exists(&row->host_us) ? host : NULL;
    if (on_device)
        row_set_metric(row, "device_gain", on_device->median / row->device_us.median, "x",
                       "device");
    if (host)
        row_set_metric(row, "host_gain", host->median / row->host_us.median, "x", "host");
    const bool by_device = on_device && !is_apart(on_device, &row->device_us);
    const bool by_host = host && !is_apart(host, &row->host_us);
    if (by_device || by_host)
        row_note(row, "gain_unclear", "the intervals don't tell it from its reference, by %s",
                 !by_host     ? "the device's clock"
                 : !by_device ? "the host's clock"
                              : "either clock");
}

void reference_rate_rows(results *record)
{
    for (result_row *row = record->rows; row < record->rows + record->row_count; row++) {
        const char *name = json_get_text(row->params, "reference");
        if (!name || row->status != OUTCOME_OK || row_is_probe(row) ||
            !text_equal(row->suite, "kernel"))
            continue;
        char *section = text_format("kernel %s", name);
        rate_row(record, row, section);
        free(section);
    }
}
