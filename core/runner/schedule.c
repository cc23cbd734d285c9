/* The order of measuring: cases with their baselines, and fresh workers for each --repeat. */
#include "runner/session.h"

#include "base/memory.h"
#include "base/text.h"
#include "runner/forecast.h"
#include "runner/tally.h"

#include <strings.h>

/* With --repeat, this many cases share each fresh worker. That spares most driver starts, and
 * spreads a case's runs over time, as separate invocations would be. */
#define REPEAT_BLOCK 32

void lane_clear(lane *one)
{
    row_clear(&one->row);
    json_decref(one->findings);
    one->findings = NULL;
}

static void begin_lanes(run *session, lane *lanes, tally *sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = tally_begin(&lanes[i], run_repeats(session),
                              session_earlier_tile(session, lanes[i].target, lanes[i].item));
}

static void learn_from_first_pass(run *session, const tally *sum)
{
    if (!sum->fault)
        forecast_learn(session->evidence, sum->lane->target, sum->lane->item,
                       series_median(&sum->host[0]) * 1e-6);
}

static void run_pass(run *session, tally *sums, size_t count, unsigned pass)
{
    if (count == 0)
        return;
    session->progress.device = sums[0].lane->target->id;
    for (size_t i = 0; i < count; i++) {
        const lane *one = sums[i].lane;
        fault why;
        if (!run_tick(session))
            tally_stop(&sums[i]);
        else if (pass == 0 &&
                 !forecast_allows(session, session->evidence, one->target, one->item, &why))
            tally_fail(&sums[i], &why);
    }
    tally_pass(session, sums, count, pass);
    for (size_t i = 0; pass == 0 && i < count; i++)
        learn_from_first_pass(session, &sums[i]);
}

static void renew_workers(const tally *sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!sums[i].fault)
            target_stop(sums[i].lane->target);
}

void run_measure(run *session, lane *lanes, size_t count)
{
    tally *sums = memory_zeroed(count, sizeof *sums);
    begin_lanes(session, lanes, sums, count);
    for (unsigned pass = 0; pass < run_repeats(session); pass++) {
        if (pass > 0)
            renew_workers(sums, count);
        run_pass(session, sums, count, pass);
    }
    for (size_t i = 0; i < count; i++)
        tally_finish(&sums[i]);
    free(sums);
}

/* A case, and its baseline if that is still to be measured. */
typedef struct job {
    lane lanes[2];
    tally sums[2];
    size_t count;
    plan_case rival;
    target *rival_target;
    char *no_rival; /* why not, if one was asked for */
} job;

static bool is_queued(const job *jobs, size_t count, const target *on, const plan_case *item)
{
    for (size_t i = 0; i < count; i++)
        if (jobs[i].count == 2 && jobs[i].rival_target == on &&
            json_equal(jobs[i].rival.params, item->params))
            return true;
    return false;
}

/* Fills `jobs[index]`. */
static void plan_job(run *session, job *jobs, size_t index, target *on, const plan_case *item)
{
    job *next = &jobs[index];
    *next = (job){.lanes = {{on, item, {0}, NULL}}, .count = 1};
    if (item->baseline && strcasecmp(item->baseline, on->backend) != 0) {
        fault why;
        next->rival_target = run_baseline(session, item->baseline, &why);
        if (!next->rival_target)
            next->no_rival = text_copy(why.text);
    }
    if (next->rival_target) {
        next->rival = *item;
        next->rival.params = json_copy(item->params);
        if (item->suite->as_baseline)
            item->suite->as_baseline(next->rival.params);
        if (!run_find(session, next->rival_target, &next->rival) &&
            !is_queued(jobs, index, next->rival_target, &next->rival))
            next->lanes[next->count++] = (lane){next->rival_target, &next->rival, {0}, NULL};
    }
    begin_lanes(session, next->lanes, next->sums, next->count);
}

static void finish_job(run *session, job *done)
{
    for (size_t i = 0; i < done->count; i++)
        tally_finish(&done->sums[i]);
    result_row *row = &done->lanes[0].row;
    if (done->rival_target) {
        row->baseline_device = text_copy(done->rival_target->id);
        row->baseline_case = plan_case_name(&done->rival);
    }
    if (done->no_rival)
        row_note(row, "no_baseline", "%s", done->no_rival);
    /* The baseline first: a resumed run looks no further once the case has its row. */
    for (size_t i = done->count; i-- > 0;) {
        run_add(session, &done->lanes[i].row);
        lane_clear(&done->lanes[i]);
    }
    free(done->no_rival);
}

static void run_jobs(run *session, job *jobs, size_t count)
{
    unsigned passes = run_repeats(session);
    for (unsigned pass = 0; pass < passes; pass++) {
        for (size_t i = 0; pass > 0 && i < count; i++)
            renew_workers(jobs[i].sums, jobs[i].count);
        for (size_t i = 0; i < count; i++) {
            run_pass(session, jobs[i].sums, jobs[i].count, pass);
            if (pass + 1 == passes)
                finish_job(session, &jobs[i]);
        }
    }
    for (size_t i = 0; i < count; i++)
        json_decref(jobs[i].rival.params);
}

static void run_cases(run *session, target *on, const plan_case *cases, size_t case_count)
{
    size_t block = run_repeats(session) > 1 ? REPEAT_BLOCK : 1;
    job *jobs = memory_zeroed(block, sizeof *jobs);
    for (size_t next = 0; next < case_count && !run_stopped(session);) {
        size_t count = 0;
        for (; next < case_count && count < block; next++)
            if (!run_find(session, on, &cases[next]))
                plan_job(session, jobs, count++, on, &cases[next]);
        session->more_on_device = next < case_count;
        run_jobs(session, jobs, count);
    }
    session->more_on_device = false;
    free(jobs);
}

void run_case(run *session, target *on, const plan_case *item)
{
    run_cases(session, on, item, 1);
}

void run_section(run *session, const plan_section *section)
{
    /* The baseline's own backend goes last, so that its rows are taken in turns with a device. */
    const char *baseline = section->case_count ? section->cases[0].baseline : NULL;
    for (int last = 0; last < 2; last++) {
        target *on;
        for (size_t i = 0; (on = run_target_at(session, i)); i++)
            if ((baseline && strcasecmp(baseline, on->backend) == 0) == last)
                run_cases(session, on, section->cases, section->case_count);
    }
}
