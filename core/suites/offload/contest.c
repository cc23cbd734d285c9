/* A shape on the CPU and on devices, measured in turns. */
#include "suites/offload/offload.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>

#define RIVALS 2              /* our kernel, and the library's */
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

double contest_probe(run *session, target *on, const plan_case *like, const char *suite_name,
                     json_t *params)
{
    plan_case item = {suite_find(suite_name), like->section, .params = params,
                      .sampling = like->sampling};
    json_set_text(params, "mode", "direct");
    json_set_text(params, "wait", "spin");
    if (!run_find(session, on, &item)) {
        lane one = {.target = on, .item = &item};
        run_measure(session, &one, 1);
        mark_probe(&one.row, "fit");
        run_add(session, &one.row);
        lane_clear(&one);
    }
    const result_row *row = run_find(session, on, &item);
    json_decref(params);
    return row && time_exists(&row->host_us) ? row->host_us.median : NAN;
}

/* The challengers' lanes, then the rivals'. */
typedef struct contest {
    run *session;
    plan_case *cases;
    lane *lanes;
    size_t count, challengers;
} contest;

static void enter(contest *held, target *on, const plan_case *like, json_t *params,
                  const char *size)
{
    call_set_size(params, size);
    json_object_del(params, "search");
    plan_case *item = &held->cases[held->count];
    *item = *like;
    item->params = params;
    held->lanes[held->count++] = (lane){.target = on, .item = item};
}

/* The CPU is measured again with any challenger that is new, since only turns cancel drift. */
static void measure_missing(contest *held)
{
    lane *fresh = memory_zeroed(held->count, sizeof *fresh);
    size_t *places = memory_zeroed(held->count, sizeof *places);
    size_t count = 0;
    for (size_t i = 0; i < held->count; i++) {
        lane *one = &held->lanes[i];
        const result_row *known = run_find(held->session, one->target, one->item);
        if (known && (i < held->challengers || count == 0)) {
            one->row = row_copy(known);
        } else {
            places[count] = i;
            fresh[count++] = *one;
        }
    }
    run_measure(held->session, fresh, count);
    for (size_t i = 0; i < count; i++)
        held->lanes[places[i]] = fresh[i];
    free(places);
    free(fresh);
}

static const result_row *faster_rival(const contest *held)
{
    const result_row *best = NULL;
    for (size_t i = held->challengers; i < held->count; i++) {
        const result_row *row = &held->lanes[i].row;
        if (time_exists(&row->host_us) && (!best || row->host_us.median < best->host_us.median))
            best = row;
    }
    return best;
}

static void judge(challenger *entry, result_row *row, const result_row *rival, const char *no_rival)
{
    static const char *const verdicts[] = {"too close to call", "cpu", "device"};
    entry->timed = time_exists(&row->host_us);
    entry->decided = entry->timed && rival;
    entry->device = row->host_us;
    entry->device.runs = NULL;
    if (!entry->decided) {
        snprintf(entry->reason, sizeof entry->reason, "%.255s",
                 row->reason ? row->reason : no_rival);
        if (entry->timed && entry->item->baseline)
            row_note(row, "no_baseline", "%s", no_rival);
        return;
    }
    entry->cpu = rival->host_us;
    entry->cpu.runs = NULL;
    if (!row->baseline_case) {
        row->baseline_device = text_copy(rival->device);
        row->baseline_case = text_copy(rival->case_name);
        json_set_text(row->chosen, "winner", verdicts[winner_of(&entry->cpu, &entry->device)]);
    }
}

static void add_repayment(run *session, const challenger *entry, lane *one)
{
    offload_call call = call_of(one->item->params);
    if (!entry->decided || !call.has_weights || call.shared || call.copied[call.weights] ||
        winner_of(&entry->cpu, &entry->device) != WINNER_DEVICE)
        return;
    json_t *upload =
        json_pack("{sIsssO}", "size", (json_int_t)op_operand_bytes(&call.problem, call.weights),
                  "direction", "upload", "memory", json_object_get(one->item->params, "memory"));
    double microseconds = contest_probe(session, entry->on, entry->item, "transfer", upload);
    row_set_metric(&one->row, "repaid_after",
                   ceil(microseconds / (entry->cpu.median - entry->device.median)), "calls",
                   "host");
}

void contest_run(run *session, challenger *field, size_t count, const char *size, const char *probe)
{
    contest held = {session, memory_zeroed(count + RIVALS, sizeof(plan_case)),
                    memory_zeroed(count + RIVALS, sizeof(lane)), 0, count};
    for (size_t i = 0; i < count; i++)
        enter(&held, field[i].on, field[i].item, json_copy(field[i].item->params), size);
    const plan_case *like = field[0].item;
    fault why = {.text = "no baseline was asked for"};
    target *cpu = like->baseline ? run_baseline(session, like->baseline, &why) : NULL;
    if (cpu)
        enter(&held, cpu, like, rival_params(like->params, "tuned"), size);
    if (cpu && !json_text_is(like->params, "op", "add"))
        enter(&held, cpu, like, rival_params(like->params, "library"), size);
    measure_missing(&held);

    const result_row *rival = faster_rival(&held);
    for (size_t i = 0; i < held.count; i++) {
        result_row *row = &held.lanes[i].row;
        if (i == count && !rival)
            fault_set(&why, OUTCOME_SKIPPED, "unavailable", "the CPU has no time: %s", row->reason);
        mark_probe(row, i < count || probe ? probe : "baseline");
    }
    for (size_t i = 0; i < count; i++) {
        judge(&field[i], &held.lanes[i].row, rival, why.text);
        if (!probe)
            add_repayment(session, &field[i], &held.lanes[i]);
    }
    /* The CPU's rows first: a resumed run measures them again only with a new challenger. */
    for (size_t i = held.count; i-- > count;)
        run_add(session, &held.lanes[i].row);
    for (size_t i = 0; i < held.count; i++) {
        if (i < count)
            run_add(session, &held.lanes[i].row);
        lane_clear(&held.lanes[i]);
        json_decref(held.cases[i].params);
    }
    free(held.lanes);
    free(held.cases);
}
