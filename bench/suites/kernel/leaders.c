/* Finds which of a sweep's rows can't be told from the fastest.
 *
 * The fastest of many equal kernels is merely the luckiest, so those near it are measured again,
 * in turns, and only that second measurement can part them. */
#include "suites/kernel/sweep.h"

#include "base/memory.h"

#include <math.h>

/* As logarithms of a ratio of times: the least that parts two rows in the first measurement, and in
 * the second. Where code and data happen to lie is worth about the latter. */
#define FIRST_GAP 0.1
#define SECOND_GAP 0.02

static const time_summary *time_of(const sweep *group, const result_row *row)
{
    return group->on_device ? &row->device_us : &row->host_us;
}

/* Any pair of `count` equals could part by chance, so the 95% intervals are widened to hold for all
 * pairs together. The power is a little above Student's t with Bonferroni's correction, for 6
 * workers. */
static bool is_slower(const time_summary *time, const time_summary *fastest, size_t count,
                      double least_gap)
{
    double pairs = (double)count * (double)(count - 1) / 2;
    double doubt = hypot(log(time->median / time->ci_low), log(fastest->ci_high / fastest->median));
    return time_surely_less(fastest, time) &&
           log(time->median / fastest->median) > fmax(least_gap, pow(pairs, 0.21) * doubt);
}

const candidate *sweep_best(const sweep *group)
{
    const candidate *best = NULL;
    for (const candidate *one = group->candidates; one < group->candidates + group->count; one++)
        if (one->leads &&
            (!best || time_of(group, one->row)->median < time_of(group, best->row)->median))
            best = one;
    return best;
}

static bool was_restored(const candidate *one)
{
    return json_text_is(one->row->chosen, "inputs", "restored");
}

/* Rows that were timed in different ways can't be parted yet. */
static void drop_those_far_behind(const sweep *group)
{
    for (size_t i = 0; i < group->count; i++)
        group->candidates[i].leads = !group->candidates[i].difference;
    const candidate *best = sweep_best(group);
    for (candidate *one = group->candidates; best && one < group->candidates + group->count; one++)
        if (was_restored(one) == was_restored(best) &&
            is_slower(time_of(group, one->row), time_of(group, best->row), group->count, FIRST_GAP))
            one->leads = false;
}

/* A sole leader has none. */
static size_t count_rivals(const sweep *group)
{
    size_t leaders = 0;
    for (size_t i = 0; i < group->count; i++)
        leaders += group->candidates[i].leads;
    return leaders > 1 ? leaders : 0;
}

/* Gives each rival a lane and a case, all to be timed in one way. Returns how many. */
static size_t line_up(const sweep *group, lane *lanes, plan_case *cases)
{
    bool restored = false;
    for (size_t i = 0; i < group->count; i++)
        restored |= group->candidates[i].leads && was_restored(&group->candidates[i]);
    size_t rivals = count_rivals(group);
    const candidate *one = group->candidates;
    for (size_t i = 0; i < rivals; i++, one++) {
        while (!one->leads)
            one++;
        cases[i] = candidate_again(one, restored);
        lanes[i] = (lane){.target = group->on, .item = &cases[i]};
    }
    return rivals;
}

/* Returns how many of the lanes were this sweep's. One that gave no time is not shown to be slower,
 * and one that turned out wrong is wrong for good. */
static size_t drop_the_slower(run *session, const sweep *group, const lane *lanes)
{
    size_t rivals = count_rivals(group);
    const time_summary *fastest = NULL;
    for (size_t i = 0; i < rivals; i++) {
        const time_summary *time = time_of(group, &lanes[i].row);
        if (time_exists(time) && (!fastest || time->median < fastest->median))
            fastest = time;
    }
    candidate *one = group->candidates;
    for (size_t i = 0; i < rivals; i++, one++) {
        while (!one->leads)
            one++;
        const result_row *again = &lanes[i].row;
        const time_summary *time = time_of(group, again);
        if (again->status == OUTCOME_WRONG) {
            fault why;
            fault_set(&why, OUTCOME_WRONG, again->reason_code, "%s", again->reason);
            result_row amended = row_copy(one->row);
            row_set_fault(&amended, &why);
            run_amend(session, &amended);
            row_clear(&amended);
            one->leads = false;
        } else if (fastest && time_exists(time)) {
            one->leads = !is_slower(time, fastest, rivals, SECOND_GAP);
        }
    }
    return rivals;
}

void sweeps_find_leaders(run *session, const sweep *sweeps, size_t count)
{
    size_t rivals = 0;
    for (size_t i = 0; i < count; i++) {
        drop_those_far_behind(&sweeps[i]);
        rivals += count_rivals(&sweeps[i]);
    }
    if (!rivals || run_stopped(session))
        return;
    lane *lanes = memory_zeroed(rivals, sizeof *lanes);
    plan_case *cases = memory_zeroed(rivals, sizeof *cases);
    for (size_t i = 0, at = 0; i < count; i++)
        at += line_up(&sweeps[i], lanes + at, cases + at);
    run_measure_fully(session, lanes, rivals);
    for (size_t i = 0, at = 0; i < count; i++)
        at += drop_the_slower(session, &sweeps[i], lanes + at);
    for (size_t i = 0; i < rivals; i++) {
        lane_clear(&lanes[i]);
        json_decref(cases[i].attachment);
    }
    free(cases);
    free(lanes);
}
