/* The later rounds: fresh workers measure every unfinished row once more, device after device, so
 * that a row's interval covers what differs between processes and over the length of the run. */
#include "runner/session.h"

#include "base/memory.h"
#include "base/text.h"
#include "runner/backend_set.h"
#include "runner/measurement.h"

static bool take(run *session, share *part, bool *started, fault *why)
{
    *started = true;
    if (!run_tick(session))
        return fault_fail(why, "stopped", "the run was stopped");
    if (part->item->suite->take_share)
        return part->item->suite->take_share(session, part, why);
    *started = target_start(part->on, why);
    return *started && share_take(session, part, why);
}

void session_take_share(run *session, lane *one)
{
    session->progress.device = one->target->id;
    share part = measurement_next(one);
    if (part.index == 0)
        part.hint = session_earlier_tile(session, one->target, one->item);
    part.more_on_device = session->more_on_device;
    bool started;
    fault why;
    if (take(session, &part, &started, &why))
        measurement_add(&one->row, &part);
    else if (part.index > 0 && (!started || why.outcome == OUTCOME_SKIPPED))
        measurement_cut_short(one, &why);
    else
        row_set_fault(&one->row, &why);
    share_clear(&part);
}

/* The first of the lanes that are furthest behind, or NULL once all are finished. */
static lane *first_due(lane *lanes, const lane *end)
{
    lane *first = NULL;
    for (lane *one = lanes; one < end; one++)
        if (one->row.unfinished &&
            (!first || measurement_round(&one->row) < measurement_round(&first->row)))
            first = one;
    return first;
}

static lane *next_due(lane *after, const lane *end, size_t round)
{
    for (lane *one = after + 1; one < end; one++)
        if (one->target == after->target && one->row.unfinished &&
            measurement_round(&one->row) == round)
            return one;
    return NULL;
}

/* One worker lives at a time: beside other APIs' contexts, a launch on NVIDIA's Vulkan costs up to
 * 6% less than alone. */
static void run_rounds(run *session, lane *lanes, size_t count, bool recorded)
{
    const lane *end = lanes + count;
    for (lane *one; (one = first_due(lanes, end)) && run_tick(session);) {
        size_t round = measurement_round(&one->row);
        if (one->item->suite->take_share)
            run_stop_workers(session);
        else
            backend_set_hand_over(session->options->backends, one->target);
        for (lane *next; one && !run_stopped(session); one = next) {
            next = next_due(one, end, round);
            session->more_on_device = next != NULL;
            session_enter(session, session_section(session, one->item->section));
            session_take_share(session, one);
            if (recorded)
                run_amend(session, &one->row);
        }
    }
    session->more_on_device = false;
}

void run_measure_fully(run *session, lane *lanes, size_t count)
{
    run_stop_workers(session);
    run_measure(session, lanes, count);
    run_rounds(session, lanes, count, false);
}

/* ---- From rows back to cases ---- */

/* Each case's place in the section, by its name. */
static json_t *index_cases(const plan_section *section)
{
    json_t *places = json_object();
    for (size_t i = 0; i < section->case_count; i++) {
        char *name = plan_case_name(&section->cases[i]);
        json_object_set_new_nocheck(places, name, json_integer((json_int_t)i));
        free(name);
    }
    return places;
}

/* A case that the plan lacks is a baseline or a probe, with its section's settings. */
bool session_find_case(const run *session, const plan_section *chosen, json_t *indexes,
                       const result_row *row, plan_case *item)
{
    const plan_section *section = chosen && text_equal(chosen->name, row->section)
                                      ? chosen
                                      : session_section(session, row->section);
    const suite *workload = session->options->find_suite(row->suite);
    if (!section || !section->case_count || !workload)
        return false;
    if (!json_object_get(indexes, section->name))
        json_object_set_new_nocheck(indexes, section->name, index_cases(section));
    const json_t *place = json_object_get(json_object_get(indexes, section->name), row->case_name);
    *item = place ? section->cases[json_integer_value(place)]
                  : (plan_case){workload, section->name, .params = row->params,
                                .sampling = section->cases[0].sampling};
    return json_is_object(item->params) && (!section->searched || (section == chosen && place));
}

void run_complete(run *session)
{
    run_complete_search(session, NULL);
}

void run_complete_search(run *session, const plan_section *chosen)
{
    const results *record = run_results(session);
    size_t count = 0;
    for (size_t i = 0; i < record->row_count; i++)
        count += record->rows[i].unfinished != NULL;
    lane *lanes = memory_zeroed(count + 1, sizeof *lanes);
    plan_case *items = memory_zeroed(count + 1, sizeof *items);
    json_t *indexes = json_object();
    count = 0;
    for (size_t i = 0; i < record->row_count && !run_stopped(session); i++) {
        if (!record->rows[i].unfinished)
            continue;
        lane *one = &lanes[count];
        *one = (lane){run_target_named(session, record->rows[i].device), &items[count],
                      row_copy(&record->rows[i])};
        if (one->target && session_find_case(session, chosen, indexes, &one->row, &items[count]))
            count++;
        else
            lane_clear(one);
    }
    json_decref(indexes);

    const plan_section *section = session->section;
    run_rounds(session, lanes, count, true);
    session_enter(session, section);
    session->unfinished = 0;
    for (size_t i = 0; i < count; i++)
        lane_clear(&lanes[i]);
    free(items);
    free(lanes);
}
