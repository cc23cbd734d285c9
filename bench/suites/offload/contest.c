/* A shape on the CPU and on devices, held against each other. */
#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/text.h"
#include "suites/registry.h"

#include <math.h>

#define AFFORDABLE_SHARE 0.01 /* of `timeout` */

static json_t *rival_params(const json_t *params, const char *variant)
{
    json_t *rival = json_copy((json_t *)params);
    json_set_text(rival, "data", "resident");
    json_set_text(rival, "memory", "pageable");
    json_set_text(rival, "variant", variant);
    json_set_text(rival, "mode", "direct");
    json_set_text(rival, "wait", "spin");
    return rival;
}

bool contest_admits(const plan_case *first, const plan_case *other)
{
    json_t *a = rival_params(first->params, "tuned");
    json_t *b = rival_params(other->params, "tuned");
    bool same = json_equal(a, b);
    json_decref(a);
    json_decref(b);
    return same;
}

bool contest_affords(const plan_case *item, double microseconds)
{
    return microseconds * 1e-6 <= AFFORDABLE_SHARE * item->sampling.timeout;
}

static void mark_probe(result_row *row, const char *probe)
{
    if (!row->chosen)
        row->chosen = json_object();
    if (probe)
        json_set_text(row->chosen, "probe", probe);
}

static void ensure_row(run *session, target *on, const plan_case *item, const char *probe)
{
    if (run_find(session, on, item))
        return;
    lane one = {.target = on, .item = item};
    run_measure(session, &one, 1);
    mark_probe(&one.row, probe);
    run_add(session, &one.row);
}

double contest_probe(run *session, target *on, const plan_case *like, const char *suite_name,
                     json_t *params)
{
    plan_case item = {suite_find(suite_name), like->section, .params = params,
                      .sampling = like->sampling};
    json_set_text(params, "mode", "direct");
    json_set_text(params, "wait", "spin");
    ensure_row(session, on, &item, "fit");
    const result_row *row = run_find(session, on, &item);
    json_decref(params);
    return row && time_exists(&row->host_us) ? row->host_us.median : NAN;
}

/* The faster of our kernel and the library on the baseline's device, measured if need be. NULL
 * with `why` if neither has a time. */
static const result_row *faster_rival(run *session, const plan_case *item, const char *probe,
                                      fault *why)
{
    static const char *const variants[] = {"tuned", "library"};
    fault_set(why, OUTCOME_SKIPPED, "unavailable", "no baseline was asked for");
    target *cpu = item->baseline ? run_baseline(session, item->baseline, why) : NULL;
    bool no_library =
        json_text_is(item->params, "op", "add") || json_object_get(item->params, "type");
    size_t count = !cpu ? 0 : no_library ? 1 : COUNT_OF(variants);
    plan_case rivals[COUNT_OF(variants)];
    for (size_t i = 0; i < count; i++) {
        rivals[i] = *item;
        rivals[i].params = rival_params(item->params, variants[i]);
        ensure_row(session, cpu, &rivals[i], probe ? probe : "baseline");
    }
    const result_row *best = NULL;
    for (size_t i = 0; i < count; i++) {
        const result_row *row = run_find(session, cpu, &rivals[i]);
        json_decref(rivals[i].params);
        if (row && time_exists(&row->host_us) &&
            (!best || row->host_us.median < best->host_us.median))
            best = row;
        if (row && i == 0)
            fault_set(why, OUTCOME_SKIPPED, "unavailable", "the CPU has no time: %s", row->reason);
    }
    return best;
}

/* The upload is measured whoever leads so far, so that its row is finished with the others. */
static void add_repayment(run *session, const challenger *entry, result_row *row)
{
    offload_call call = call_of(row->params);
    if (!call.has_weights || call.shared || call.copied[call.weights])
        return;
    json_t *upload =
        json_pack("{sIsssO}", "size", (json_int_t)op_operand_bytes(&call.problem, call.weights),
                  "direction", "upload", "memory", json_object_get(row->params, "memory"));
    double microseconds = contest_probe(session, entry->on, entry->item, "transfer", upload);
    bool wins = winner_of(&entry->cpu, &entry->device) == WINNER_DEVICE;
    row_set_metric(row, "repaid_after",
                   wins ? ceil(microseconds / (entry->cpu.median - entry->device.median)) : NAN,
                   "calls", "host");
}

/* Holds the row of `item`, which is the challenger's case at one size, against the CPU's. */
static void judge(run *session, challenger *entry, const plan_case *item, const char *probe)
{
    static const char *const verdicts[] = {"too close to call", "cpu", "device"};
    fault no_rival;
    const result_row *rival = faster_rival(session, item, probe, &no_rival);
    const result_row *known = run_find(session, entry->on, item);
    entry->timed = known && time_exists(&known->host_us);
    entry->decided = entry->timed && rival;
    snprintf(entry->reason, sizeof entry->reason, "%.255s",
             known && known->reason ? known->reason : no_rival.text);
    if (!entry->timed)
        return;
    result_row row = row_copy(known);
    entry->device = time_without_runs(row.host_us);
    if (rival) {
        entry->cpu = time_without_runs(rival->host_us);
        free(row.baseline_device);
        free(row.baseline_case);
        row.baseline_device = text_copy(rival->device);
        row.baseline_case = text_copy(rival->case_name);
        json_set_text(row.chosen, "winner", verdicts[winner_of(&entry->cpu, &entry->device)]);
        if (!row_is_probe(&row))
            add_repayment(session, entry, &row);
    } else if (item->baseline) {
        row_note(&row, "no_baseline", "%s", no_rival.text);
    }
    run_amend(session, &row);
    row_clear(&row);
}

void contest_run(run *session, challenger *field, size_t count, const char *size, const char *probe)
{
    for (challenger *entry = field; entry < field + count; entry++) {
        plan_case item = *entry->item;
        item.params = json_copy(item.params);
        call_set_size(item.params, size);
        json_object_del(item.params, "search");
        ensure_row(session, entry->on, &item, probe);
        judge(session, entry, &item, probe);
        json_decref(item.params);
    }
}

void contest_settle(run *session, const plan_section *section)
{
    const results *record = run_results(session);
    for (size_t i = 0; i < record->row_count && !run_stopped(session); i++) {
        const result_row *row = &record->rows[i];
        if (!text_equal(row->section, section->name) || !json_object_get(row->chosen, "winner"))
            continue;
        plan_case item = section->cases[0];
        item.params = json_deep_copy(row->params);
        challenger entry = {run_target_named(session, row->device), .item = &item};
        if (entry.on)
            judge(session, &entry, &item, NULL);
        json_decref(item.params);
    }
}
