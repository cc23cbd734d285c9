/* One search on one device. All that a resumed run needs is in the rows' `chosen`: which `search`
 * of the section, the `point`, its `answer`, and the seconds that had been `spent`. */
#include "suites/kernel/tuning.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/load.h"
#include "runner/crew.h"
#include "suites/kernel/answers.h"
#include "suites/kernel/outputs.h"
#include "suites/kernel/reference.h"
#include "suites/kernel/strategy.h"

#include <math.h>
#include <sys/stat.h>

/* So many first candidates, all skipped in the same words, show that the device takes none. */
#define ENOUGH_REFUSALS 16
#define TRIES_A_SECOND 4 /* a guess, for the size of a turn */

/* Beside each of the strategy's points. */
typedef struct attempt {
    size_t row;  /* in the record; SIZE_MAX if it came to the same case as another */
    double time; /* infinite if it has none */
    const answer *given;
} attempt;

typedef struct screening {
    run *session;
    target *on;
    const plan_case *search;
    size_t index;
    budget limit;
    strategy way;
    attempt *attempts;
    size_t count;
    answer_book book;
    bool tried_all; /* so the vote is no sample's */
    crew *team;
    double spent, shown; /* seconds; and the share of a case that progress has been told of */
} screening;

static const result_row *row_of(const screening *in, const attempt *one)
{
    return one->row == SIZE_MAX ? NULL : &run_results(in->session)->rows[one->row];
}

/* The caller releases its params and attachment, even if this fails. */
static bool case_at(const screening *in, const space_point *point, plan_case *item, fault *why)
{
    case_draft draft;
    const draft_verdict verdict = space_refine(in->way.room, point, &draft);
    *item = *in->search;
    item->params = draft.params;
    item->attachment = draft.attachment ? draft.attachment : json_object();
    json_object_del(item->params, "where");
    if (verdict == DRAFT_KEEP)
        reference_run(in->session, item);
    return verdict == DRAFT_KEEP || fault_fail(why, "input", "%s", draft.message);
}

static void release_case(const plan_case *item)
{
    json_decref(item->params);
    json_decref(item->attachment);
}

static double time_of(const result_row *row)
{
    const time_summary *time = time_exists(&row->device_us) ? &row->device_us : &row->host_us;
    return row->status == OUTCOME_OK && time_exists(time) ? time->median : INFINITY;
}

/* A vote may have changed which answers are worth pursuing. Gives the least time. */
static double tell_strategy(const screening *in)
{
    double best = INFINITY;
    for (size_t i = 0; i < in->count; i++) {
        in->way.taken[i]->time =
            answer_leads(in->attempts[i].given) ? in->attempts[i].time : INFINITY;
        best = fmin(best, in->way.taken[i]->time);
    }
    return best;
}

static void recall(screening *in)
{
    const results *record = run_results(in->session);
    for (size_t i = 0; i < record->row_count; i++) {
        const result_row *row = &record->rows[i];
        const bool ours = text_equal(row->section, in->search->section) &&
                          text_equal(row->device, in->on->id) &&
                          json_get_count(row->chosen, "search") == in->index + 1;
        space_point *point =
            ours ? space_point_named(in->way.room, json_get_text(row->chosen, "point")) : NULL;
        if (!point || point->taken)
            continue;
        strategy_take(&in->way, point);
        attempt *one = ARRAY_PUSH(in->attempts, in->count);
        *one = (attempt){i, .time = time_of(row)};
        in->spent = fmax(in->spent, json_get_real(row->chosen, "spent"));
        plan_case item;
        fault ignored;
        if (case_at(in, point, &item, &ignored) && row->status == OUTCOME_OK)
            one->given = answers_add(&in->book, &item, &record->rows[i], NULL);
        release_case(&item);
    }
}

/* ---- One turn ---- */

typedef struct entrant {
    plan_case item;
    char *copies; /* the folder for its outputs; or NULL */
    lane *lane;   /* NULL if it has an error */
    fault why;
} entrant;

/* Gives the bytes of its buffers, with their margins at most. */
static uint64_t set_up(const screening *in, entrant *one, size_t place)
{
    fault ignored;
    const char *scratch = run_scratch(in->session, &ignored);
    one->copies = scratch ? text_format("%s/%zu", scratch, place) : NULL;
    if (one->copies)
        mkdir(one->copies, 0700);
    json_set_text(one->item.attachment, "copies", one->copies);

    kernel_launch launch;
    launch_error error;
    bool in_place = false;
    uint64_t bytes = 0;
    const bool read = launch_read(one->item.params, json_get_text(one->item.attachment, "folder"),
                                  &launch, &error);
    for (size_t i = 0; read && i < launch.arg_count; i++) {
        in_place |= launch.args[i].role == ROLE_INOUT;
        if (argument_is_buffer(&launch.args[i]))
            bytes = size_add(bytes, argument_bytes(&launch.args[i]) + 8 * MIB);
    }
    launch_clear(&launch);
    /* The trials are left to the final. Restoring is right whatever they would show. */
    json_object_set_new(one->item.attachment, "decided",
                        json_pack("{ss*}", "inputs", in_place ? "restored" : NULL));
    return bytes;
}

static void add_attempt(screening *in, entrant *one)
{
    result_row row = one->lane ? one->lane->row : run_blank_row(in->on, &one->item);
    if (!one->lane)
        row_set_fault(&row, &one->why);
    attempt made = {SIZE_MAX, .time = time_of(&row)};
    if (!row.chosen)
        row.chosen = json_object();
    if (!run_stopped(in->session) && !run_find(in->session, in->on, &one->item)) {
        json_object_del(one->item.attachment, "copies");
        if (row.status == OUTCOME_OK)
            made.given = answers_add(&in->book, &one->item, &row, one->copies ? one->copies : "");
        char *point = space_point_name(in->way.room, in->way.taken[in->count]);
        json_set_text(row.chosen, "probe", "candidate");
        json_set_count(row.chosen, "search", in->index + 1);
        json_set_text(row.chosen, "point", point);
        json_set_real(row.chosen, "spent", ceil(in->spent * 1e3) / 1e3);
        free(point);
        made.row = run_stopped(in->session) ? SIZE_MAX : run_results(in->session)->row_count;
    }
    made.time = made.row == SIZE_MAX ? INFINITY : made.time;
    *ARRAY_PUSH(in->attempts, in->count) = made;
    run_add(in->session, &row);
}

static void take_turn(screening *in, size_t count, double best_us, double began)
{
    entrant *entrants = memory_zeroed(count, sizeof *entrants);
    lane lanes[CREW_MOST_WORKERS];
    size_t lane_count = 0;
    for (size_t i = 0; i < count; i++) {
        entrant *one = &entrants[i];
        if (case_at(in, in->way.taken[in->count + i], &one->item, &one->why)) {
            set_up(in, one, i);
            one->lane = &lanes[lane_count++];
            *one->lane = (lane){.target = in->on, .item = &one->item};
        }
        json_object_set(one->item.params, "budget", json_object_get(in->search->params, "budget"));
    }
    if (lane_count)
        crew_screen(in->team, lanes, lane_count, best_us);
    in->spent = clock_seconds() - began;
    for (size_t i = 0; i < count; i++) {
        add_attempt(in, &entrants[i]);
        release_case(&entrants[i].item);
        free(entrants[i].copies);
    }
    free(entrants);
}

/* ---- The whole ---- */

static bool takes_none(const screening *in)
{
    const result_row *first = in->count >= ENOUGH_REFUSALS ? row_of(in, in->attempts) : NULL;
    bool same = first && first->status == OUTCOME_SKIPPED &&
                text_has_word("no_source unsupported unavailable", first->reason_code);
    for (size_t i = 1; same && i < in->count; i++)
        same = row_of(in, &in->attempts[i]) &&
               text_equal(row_of(in, &in->attempts[i])->reason, first->reason);
    return same;
}

static uint64_t tries_left(const screening *in)
{
    const uint64_t most = in->limit.tries ? in->limit.tries : CONFIG_MAX_CASES;
    const bool over = (in->limit.seconds > 0 && in->spent >= in->limit.seconds) || takes_none(in);
    return over ? 0 : most - size_min(most, in->count);
}

static void show_progress(screening *in, double best_us, bool over)
{
    const double used = in->limit.tries ? (double)in->count / (double)in->limit.tries
                                        : in->spent / in->limit.seconds;
    const double done = SCREENING_SHARE * (over ? 1 : fmin(used, 1));
    char *detail = text_format("%zu candidates tried", in->count);
    if (isfinite(best_us))
        text_append(&detail, ", the best %s", text_seconds(best_us * 1e-6).text);
    run_advance(in->session, done - in->shown, detail);
    in->shown = done;
    free(detail);
}

/* Any candidate shows about how much memory each takes. False if none is left to try. */
static bool hire_crew(screening *in)
{
    const space_point *point = space_draw(in->way.room);
    if (!point)
        return false;
    entrant one = {0};
    const uint64_t bytes = case_at(in, point, &one.item, &one.why) ? set_up(in, &one, 0) : 0;
    release_case(&one.item);
    free(one.copies);
    uint64_t tries =
        in->limit.tries ? in->limit.tries : (uint64_t)(TRIES_A_SECOND * in->limit.seconds);
    uint64_t points = 1;
    for (size_t i = 0; i < in->way.room->axis_count; i++)
        points = size_mul(points, in->way.room->axes[i].count);
    const size_t size = strategy_turn_size(tries, crew_room(in->on, bytes));
    in->team = crew_create(in->session, in->on, size_min(size, size_min(points, tries_left(in))));
    return true;
}

/* False if the device takes no more workers. */
static bool spend_budget(screening *in, fault *why)
{
    const double began = clock_seconds() - in->spent;
    size_t workers = 1;
    for (bool more = tries_left(in) && hire_crew(in); more;) {
        const double best_us = tell_strategy(in);
        show_progress(in, best_us, false);
        workers = crew_start(in->team, why);
        /* To follow the leading answer would stuff the ballot with it. */
        in->way.at_random = answers_are_contested(&in->book);
        const size_t count = strategy_propose(&in->way, size_min(workers, tries_left(in)));
        if (count)
            take_turn(in, count, best_us, began);
        more = count && tries_left(in) && !run_stopped(in->session);
    }
    crew_destroy(in->team);
    show_progress(in, tell_strategy(in), true);
    return workers > 0;
}

static bool may_win(const screening *in, const attempt *one)
{
    return answer_has_majority(one->given) &&
           (in->tried_all || !answer_has_rival(&in->book, one->given));
}

static void note_disagreements(const screening *in)
{
    for (const attempt *one = in->attempts; one < in->attempts + in->count; one++) {
        if (may_win(in, one) || !row_of(in, one))
            continue;
        result_row row = row_copy(row_of(in, one));
        row_note(&row, "disagrees", "can't be best, as the search's outputs differ: %s",
                 answer_difference(&in->book, one->given));
        run_amend(in->session, &row);
        row_clear(&row);
    }
}

/* The worst of the faults stands for all. */
static void explain_no_time(const screening *in, fault *why)
{
    const result_row *worst = NULL;
    for (const attempt *one = in->attempts; one < in->attempts + in->count; one++) {
        const result_row *row = row_of(in, one);
        if (row && row->status == OUTCOME_OK)
            return;
        worst = row && (!worst || row->status > worst->status) ? row : worst;
    }
    if (worst)
        fault_set(why, worst->status, worst->reason_code, "none of %zu candidates ran; one: %s",
                  in->count, worst->reason);
    else if (!in->count) /* or else another search has had the same candidates */
        fault_set(why, OUTCOME_FAILED, "input",
                  "the search found no combination that 'where' keeps");
}

static case_list rank(screening *in, size_t most, double *times)
{
    case_list ranked = {0};
    while (ranked.count < most) {
        attempt *best = NULL;
        for (attempt *one = in->attempts; one < in->attempts + in->count; one++)
            if (one->time < (best ? best->time : INFINITY) && may_win(in, one))
                best = one;
        if (!best)
            break;
        times[ranked.count] = best->time;
        best->time = INFINITY;
        plan_case *item = ARRAY_PUSH(ranked.items, ranked.count);
        fault ignored;
        case_at(in, in->way.taken[best - in->attempts], item, &ignored);
        json_t *keys = json_ensure(item->attachment, "searched", JSON_OBJECT);
        for (size_t i = 0; i < in->way.room->axis_count; i++)
            json_object_set_new(keys, in->way.room->axes[i].key, json_true());
    }
    return ranked;
}

case_list screening_run(run *session, const plan_section *section, size_t index, target *on,
                        size_t most, double *times, fault *why)
{
    const plan_case *search = &section->cases[index];
    screening in = {session, on, search, index, .book = {session, .on = on}};
    value_error ignored;
    budget_read(json_get_text(search->params, "budget"), &in.limit, &ignored);
    in.way.room = space_open(json_object_get(search->attachment, "space"), search->sampling.seed);
    recall(&in);
    fault lost;
    *why = (fault){.outcome = OUTCOME_OK};
    if (spend_budget(&in, &lost))
        explain_no_time(&in, why);
    else
        fault_set(why, OUTCOME_FAILED, lost.code, "after %zu candidates, no worker would start: %s",
                  in.count, lost.text);
    in.tried_all =
        answers_are_contested(&in.book) && !space_draw(in.way.room) && !in.way.room->gave_up;
    if (!run_stopped(session))
        note_disagreements(&in);
    case_list ranked = rank(&in, most, times);
    answers_clear(&in.book);
    strategy_clear(&in.way);
    space_close(in.way.room);
    free(in.attempts);
    return ranked;
}
