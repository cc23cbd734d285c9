/* Finds which of a sweep's rows can't be told from the fastest: a search whose first round is the
 * rows themselves, and whose second measures the leaders again, in turns. */
#include "suites/kernel/sweep.h"

#include "base/memory.h"
#include "program/search.h"

/* Where code and data happen to lie is worth about the second. */
static const double gaps[] = {1.105, 1.02, 0};

/* A leader, to be measured again. */
typedef struct rival {
    const sweep *group;
    const sweep_row *first;
    search_entry *entry;
    plan_case item;
} rival;

typedef struct rival_list {
    rival *items;
    size_t count;
} rival_list;

static const time_summary *time_of(const sweep *group, const result_row *row)
{
    return group->on_device ? &row->device_us : &row->host_us;
}

const sweep_row *sweep_best(const sweep *group)
{
    const sweep_row *best = NULL;
    for (const sweep_row *one = group->rows; one < group->rows + group->count; one++)
        if (one->leads &&
            (!best || time_of(group, one->row)->median < time_of(group, best->row)->median))
            best = one;
    return best;
}

static search_entry entry_of(const sweep *group, const result_row *row)
{
    const time_summary *time = time_of(group, row);
    return (search_entry){time->median, time->ci_low, time->ci_high,
                          .rough = !time_has_interval(time),
                          .method = json_text_is(row->chosen, "inputs", "restored")};
}

/* The rivals are all to be timed in one way. */
static void first_round(const sweep *group, search *hunt, rival_list *rivals)
{
    *hunt =
        (search){memory_zeroed(group->count, sizeof *hunt->entries), group->count, .gaps = gaps};
    for (size_t i = 0; i < group->count; i++) {
        hunt->entries[i] = entry_of(group, group->rows[i].row);
        hunt->entries[i].dropped = group->rows[i].difference;
    }
    if (!search_end_round(hunt) || group->searched)
        return;
    bool restored = false;
    for (size_t i = 0; i < group->count; i++)
        restored |= !hunt->entries[i].dropped && hunt->entries[i].method;
    for (search_entry *due; (due = search_due(hunt));) {
        const sweep_row *first = &group->rows[due - hunt->entries];
        *ARRAY_PUSH(rivals->items, rivals->count) =
            (rival){group, first, due, sweep_row_again(first, restored)};
    }
}

/* One that gave no time is not shown to be slower, and one that turned out wrong is so for good. */
static void take_second_row(run *session, const rival *one, const result_row *again)
{
    *one->entry = entry_of(one->group, again);
    if (again->status != OUTCOME_WRONG)
        return;
    fault why;
    fault_set(&why, OUTCOME_WRONG, again->reason_code, "%s", again->reason);
    result_row amended = row_copy(one->first->row);
    row_set_fault(&amended, &why);
    run_amend(session, &amended);
    row_clear(&amended);
    one->entry->dropped = true;
}

static void second_round(run *session, const rival_list *rivals)
{
    lane *lanes = memory_zeroed(rivals->count, sizeof *lanes);
    for (size_t i = 0; i < rivals->count; i++)
        lanes[i] = (lane){.target = rivals->items[i].group->on, .item = &rivals->items[i].item};
    if (rivals->count && !run_stopped(session))
        run_measure_fully(session, lanes, rivals->count);
    for (size_t i = 0; i < rivals->count; i++) {
        take_second_row(session, &rivals->items[i], &lanes[i].row);
        lane_clear(&lanes[i]);
        json_decref(rivals->items[i].item.attachment);
    }
    free(lanes);
}

void sweeps_find_leaders(run *session, const sweep *sweeps, size_t count)
{
    search *hunts = memory_zeroed(count, sizeof *hunts);
    rival_list rivals = {0};
    for (size_t i = 0; i < count; i++)
        first_round(&sweeps[i], &hunts[i], &rivals);
    second_round(session, &rivals);
    for (size_t i = 0; i < count; i++) {
        search_end_round(&hunts[i]);
        for (size_t k = 0; k < sweeps[i].count; k++)
            sweeps[i].rows[k].leads = !hunts[i].entries[k].dropped;
        free(hunts[i].entries);
    }
    free(rivals.items);
    free(hunts);
}
