/* The first round: each case's first worker, with the case's baseline. */
#include "runner/session.h"

#include "base/text.h"
#include "runner/backend_set.h"
#include "runner/forecast.h"
#include "runner/measurement.h"

#include <strings.h>

#define MAX_UNFINISHED 2048 /* rows, each of which keeps a sketch of its samples */

void lane_clear(lane *one)
{
    row_clear(&one->row);
}

void run_measure(run *session, lane *lanes, size_t count)
{
    for (lane *one = lanes; one < lanes + count; one++) {
        one->row = run_blank_row(one->target, one->item);
        session->progress.device = one->target->id;
        fault why;
        if (!forecast_allows(session, session->evidence, one->target, one->item, &why)) {
            row_set_fault(&one->row, &why);
            continue;
        }
        measurement_begin(&one->row, &one->item->sampling, run_repeats(session));
        session_take_share(session, one);
        if (one->row.status == OUTCOME_OK)
            forecast_learn(session->evidence, one->target, one->item,
                           one->row.host_us.median * 1e-6);
    }
}

static plan_case rival_of(const plan_case *item)
{
    plan_case rival = *item;
    rival.params = json_copy(item->params);
    if (item->suite->as_baseline)
        item->suite->as_baseline(rival.params);
    return rival;
}

static bool wants_baseline(const target *on, const plan_case *item)
{
    return item->baseline && strcasecmp(item->baseline, on->backend) != 0;
}

static void name_baseline(run *session, lane *one)
{
    fault why;
    const target *beside = run_baseline(session, one->item->baseline, &why);
    if (!beside) {
        row_note(&one->row, "no_baseline", "%s", why.text);
        return;
    }
    plan_case rival = rival_of(one->item);
    one->row.baseline_device = text_copy(beside->id);
    one->row.baseline_case = plan_case_name(&rival);
    json_decref(rival.params);
}

static void run_one(run *session, target *on, const plan_case *item)
{
    if (run_stopped(session) || run_find(session, on, item))
        return;
    lane one = {.target = on, .item = item};
    run_measure(session, &one, 1);
    if (wants_baseline(on, item))
        name_baseline(session, &one);
    run_add(session, &one.row);
    if (session->unfinished >= MAX_UNFINISHED)
        run_complete(session);
}

/* One after another, since a worker that waits between its cases has a slower core. */
static void run_cases(run *session, target *on, const plan_case *cases, size_t count, bool rivals)
{
    for (size_t i = 0; i < count; i++) {
        session->more_on_device = i + 1 < count;
        plan_case item = rivals ? rival_of(&cases[i]) : cases[i];
        run_one(session, on, &item);
        if (rivals)
            json_decref(item.params);
    }
    session->more_on_device = false;
}

/* The baselines go first, so that no row of an interrupted run names one that it lacks. */
static void run_with_baselines(run *session, target *on, const plan_case *cases, size_t count)
{
    fault ignored;
    target *beside = count && wants_baseline(on, cases) && !run_stopped(session)
                         ? run_baseline(session, cases->baseline, &ignored)
                         : NULL;
    if (beside)
        run_cases(session, beside, cases, count, true);
    run_cases(session, on, cases, count, false);
}

void run_case(run *session, target *on, const plan_case *item)
{
    run_with_baselines(session, on, item, 1);
}

void session_first_round(run *session, const plan_section *sections, size_t count)
{
    target *on;
    for (size_t i = 0; (on = run_target_at(session, i)) && !run_stopped(session); i++) {
        /* As in the later rounds, a GPU's worker starts and works with no other beside it. */
        if (target_is_gpu(on) && session->target_count > 1)
            backend_set_hand_over(session->options->backends, on);
        for (const plan_section *section = sections; section < sections + count; section++) {
            session_enter(session, section);
            run_with_baselines(session, on, section->cases, section->case_count);
        }
    }
}
