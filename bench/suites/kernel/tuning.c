#include "suites/kernel/tuning.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/load.h"
#include "suites/kernel/defines.h"
#include "suites/kernel/kernel.h"
#include "suites/kernel/space.h"

#include <string.h>

#define CHECKED_POINTS 256 /* with the config; an error in another is that candidate's */
#define CHECKING_EFFORT 5000
#define MOST_SHOWN_VALUES 8

#define FINALISTS 8        /* of all devices together */
#define FEWEST_FINALISTS 3 /* of each */
#define RESERVES 4         /* times as many, for those that the full checks find wrong */

bool budget_read(const char *text, budget *limit, value_error *why)
{
    *limit = (budget){0};
    value_error as_count;
    const bool is_count = value_count(text, &limit->tries, &as_count);
    if (!is_count) {
        limit->tries = 0;
        if (!value_duration(text, &limit->seconds, why))
            return value_refuse(why,
                                QUOTED " is neither a number of candidates, such as 200, nor "
                                       "a duration, such as 90s or 5min",
                                text);
    }
    if (limit->tries > CONFIG_MAX_CASES)
        return value_refuse(why, QUOTED " is over 100,000 candidates; minutes are written as 5min",
                            text);
    return limit->tries || limit->seconds > 0 ||
           value_refuse(why, QUOTED " is zero, and must be above it", text);
}

bool budget_check(const char *text, value_error *why)
{
    budget limit;
    return budget_read(text, &limit, why);
}

/* ---- With the config ---- */

static char *list_values(const space_axis *axis)
{
    char *text = NULL;
    for (uint32_t i = 0; i < axis->count; i++) {
        if (i < MOST_SHOWN_VALUES - 1 || i + 1 == axis->count)
            text_append(&text, "%s%s",
                        !i                       ? ""
                        : i >= MOST_SHOWN_VALUES ? ",...,"
                                                 : ",",
                        json_string_value(json_array_get(axis->values, i)));
    }
    return text;
}

/* The search is named by the keys as they were written, and by what any candidate has of its files.
 */
static void name_search(case_draft *draft, const space *room, const case_draft *candidate)
{
    const char *key;
    json_t *value;
    json_object_foreach (candidate->params, key, value) {
        if (text_equal(key, "hash") || ascii_prefix(key, "source"))
            json_object_set(draft->params, key, value);
    }
    for (size_t i = 0; i < room->axis_count; i++) {
        char *values = list_values(&room->axes[i]);
        json_set_text(draft->params, room->axes[i].key, values);
        free(values);
    }
    draft->attachment =
        json_pack("{sosO}", "folder", json_text(draft->folder), "space", room->description);
}

static void blame(case_draft *draft, const space *room, const space_point *point,
                  const case_draft *candidate)
{
    char *message = text_copy(candidate->message);
    for (size_t i = 0; i < room->axis_count; i++)
        text_append(&message, "%s%s = %s%s", i ? ", " : " (with ", room->axes[i].key,
                    json_string_value(json_array_get(room->axes[i].values, point->choices[i])),
                    i + 1 == room->axis_count ? ")" : "");
    draft_reject(draft, DRAFT_ERROR, candidate->key, message);
    free(message);
}

static draft_verdict check_sample(case_draft *draft, space *room)
{
    size_t checked = 0;
    for (space_point *point;
         checked < CHECKED_POINTS && (!checked || room->effort < CHECKING_EFFORT) &&
         (point = space_draw(room));
         checked++) {
        point->taken = true;
        case_draft candidate;
        const draft_verdict verdict = space_refine(room, point, &candidate);
        if (verdict == DRAFT_ERROR)
            blame(draft, room, point, &candidate);
        else if (verdict == DRAFT_KEEP && !draft->attachment)
            name_search(draft, room, &candidate);
        json_decref(candidate.params);
        json_decref(candidate.attachment);
        if (verdict == DRAFT_ERROR)
            return verdict;
    }
    if (draft->attachment)
        return DRAFT_KEEP;
    return room->gave_up
               ? draft_reject(draft, DRAFT_ERROR, "where",
                              "where: it keeps none of the first 100,000 combinations that "
                              "were tried: narrow the ranges, or join simpler conditions "
                              "with &&")
               : draft_reject(draft, DRAFT_OMIT, "where", RULED_OUT);
}

draft_verdict tuning_refine(case_draft *draft)
{
    if (!defines_settle_size(draft))
        return DRAFT_ERROR;
    json_t *description = space_describe(draft);
    space *room = space_open(description, 0);
    const draft_verdict verdict = check_sample(draft, room);
    space_close(room);
    json_decref(description);
    return verdict;
}

/* ---- The final ---- */

void case_list_clear(case_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        json_decref(list->items[i].params);
        json_decref(list->items[i].attachment);
    }
    free(list->items);
    *list = (case_list){0};
}

static void enter_final(run *session, case_list *finalists, const plan_case *item)
{
    for (size_t i = 0; i < finalists->count; i++)
        if (json_equal(finalists->items[i].params, item->params))
            return;
    plan_case *added = ARRAY_PUSH(finalists->items, finalists->count);
    *added = *item;
    json_incref(added->params);
    json_incref(added->attachment);
    kernel_run_case(session, added);
}

static bool is_ok(const run *session, const target *on, const plan_case *item)
{
    const result_row *row = run_find(session, on, item);
    return row && row->status == OUTCOME_OK;
}

/* Screening has no interval, so all that are not far behind may be the best. */
static void send_finalists(run *session, const plan_section *section, size_t index, target *on,
                           case_list *finalists, fault *why)
{
    size_t devices = 0;
    while (run_target_at(session, devices))
        devices++;
    const size_t places = size_max(FEWEST_FINALISTS, FINALISTS / size_max(1, devices));
    double times[RESERVES * FINALISTS], best = 0;
    case_list ranked = screening_run(session, section, index, on, RESERVES * places, times, why);
    size_t sent = 0;
    for (size_t i = 0; i < ranked.count && sent < places && !run_stopped(session) &&
                       !(sent && times[i] > TIME_ROUGH_MARGIN * best);
         i++) {
        run_advance(session, 0, "checking the fastest");
        enter_final(session, finalists, &ranked.items[i]);
        if (is_ok(session, on, &ranked.items[i]) && !sent++)
            best = times[i];
    }
    case_list_clear(&ranked);
}

/* A finalist that did not run is a finding too. A device is left with a fault only if none did. */
static void judge_device(run *session, const plan_case *search, target *on,
                         const case_list *finalists, fault *why)
{
    bool any_ok = false;
    for (size_t i = 0; i < finalists->count; i++) {
        const result_row *found = run_find(session, on, &finalists->items[i]);
        any_ok |= found && found->status == OUTCOME_OK;
        if (!found || found->status == OUTCOME_OK)
            continue;
        if (why->outcome == OUTCOME_OK)
            fault_set(why, found->status, found->reason_code,
                      "no finalist passed the full checks; the first: %s", found->reason);
        result_row row = row_copy(found);
        json_decref(row.chosen);
        row.chosen = json_pack("{ss}", "probe", "candidate");
        run_amend(session, &row);
        row_clear(&row);
    }
    if (any_ok || why->outcome == OUTCOME_OK || !search)
        return;
    result_row row = run_blank_row(on, search);
    row_set_fault(&row, why);
    run_add(session, &row);
}

static void run_search(run *session, const plan_section *section, size_t index)
{
    case_list finalists = {0};
    fault *faults = NULL;
    size_t devices = 0;
    for (target *on; (on = run_target_at(session, devices));)
        send_finalists(session, section, index, on, &finalists, ARRAY_PUSH(faults, devices));

    plan_section final = *section;
    final.cases = finalists.items;
    final.case_count = finalists.count;
    run_advance(session, 0, "measuring the finalists");
    run_complete_search(session, &final);
    if (!run_stopped(session))
        kernel_name_best(session, &final);
    for (size_t i = 0; i < devices; i++)
        judge_device(session, &section->cases[index], run_target_at(session, i), &finalists,
                     &faults[i]);
    fault ignored;
    target *baseline =
        section->baseline ? run_baseline(session, section->baseline, &ignored) : NULL;
    if (baseline)
        judge_device(session, NULL, baseline, &finalists, &(fault){0});
    run_advance(session, (1 - SCREENING_SHARE) * (double)devices, NULL);
    free(faults);
    case_list_clear(&finalists);
}

void tuning_run(run *session, const plan_section *section)
{
    for (size_t i = 0; i < section->case_count && !run_stopped(session); i++)
        run_search(session, section, i);
}
