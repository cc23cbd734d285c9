/* Runs one case on every device, and has them check each other where no file gives the answer. */
#include "suites/kernel/kernel.h"

#include "base/memory.h"
#include "base/text.h"
#include "suites/kernel/compare.h"
#include "suites/kernel/outputs.h"
#include "suites/kernel/reference.h"
#include "suites/kernel/steps.h"

typedef struct peer {
    lane lane;
    npy_array *outputs; /* by argument; NULL if the device has no say */
    size_t allies;      /* that gave the same answer */
    bool confirmed;     /* by another backend */
} peer;

typedef struct panel {
    kernel_launch launch;
    peer *peers;
    size_t count;
    bool compared;
    target *baseline;  /* or NULL */
    fault no_baseline; /* why not, if one was asked for */
} panel;

static void add_peer(panel *all, const run *session, target *on, const plan_case *item)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->peers[i].lane.target == on)
            return;
    if (!run_find(session, on, item))
        ARRAY_PUSH(all->peers, all->count)->lane = (lane){.target = on, .item = item};
}

/* One that only carries a pipeline's data from step to step is checked by what comes of it. */
static const argument *first_open(const kernel_launch *launch)
{
    bool has_answer = false;
    const argument *carrier = NULL;
    for (const argument *arg = launch->args; arg < launch->args + launch->arg_count; arg++) {
        has_answer |= arg->expected.type != NULL;
        if (!argument_needs_peer(arg))
            continue;
        if (arg->role != ROLE_OUT || steps_taking(launch, arg) == 1)
            return arg;
        carrier = arg;
    }
    return has_answer ? NULL : carrier;
}

static const argument *first_needing_peer(const kernel_launch *launch)
{
    for (size_t i = 0; i < launch->arg_count; i++)
        if (argument_needs_peer(&launch->args[i]))
            return &launch->args[i];
    return NULL;
}

/* The limit at which the driver may have cut the kernel short unnoticed; else NULL. */
static const char *unseen_loop_limit(const lane *one)
{
    return json_text_is(one->row.chosen, "loops", "counted")
               ? NULL
               : json_get_text(one->target->properties, "max_loop_iterations");
}

static bool outputs_agree(const kernel_launch *launch, const peer *ours, const peer *theirs,
                          fault *why)
{
    char authority[128];
    snprintf(authority, sizeof authority, "the output of %s", theirs->lane.target->id);
    for (size_t i = 0; i < launch->arg_count; i++) {
        const argument *arg = &launch->args[i];
        if (!argument_needs_peer(arg))
            continue;
        comparison rule = comparison_of(arg, &theirs->outputs[i], authority, launch->tolerance);
        if (!comparison_check_all(&rule, ours->outputs[i].data, why))
            return false;
    }
    return true;
}

static void set_outvoted(const panel *all, peer *loser, const peer *winner)
{
    fault why;
    /* The tolerance is relative to one side, so a narrow miss may show from the other alone. */
    if (outputs_agree(&all->launch, loser, winner, &why))
        outputs_agree(&all->launch, winner, loser, &why);
    fault verdict;
    fault_set(&verdict, OUTCOME_WRONG, why.code, "%s%s", why.text,
              loser->allies == winner->allies
                  ? "; with no majority, only an expect file can tell which is right"
                  : "");
    row_set_fault(&loser->lane.row, &verdict);
}

/* A device is wrong if one that differs from it has as many allies, or more. One that may have been
 * cut short can't outvote one that has not. */
static void judge(const panel *all)
{
    bool *differs = memory_zeroed(all->count * all->count, sizeof *differs);
    for (size_t a = 0; a < all->count; a++) {
        for (size_t b = 0; b < a; b++) {
            peer *ours = &all->peers[a];
            peer *theirs = &all->peers[b];
            fault why;
            if (!ours->outputs || !theirs->outputs)
                continue;
            if (!outputs_agree(&all->launch, ours, theirs, &why)) {
                bool we_doubt = unseen_loop_limit(&ours->lane);
                bool they_doubt = unseen_loop_limit(&theirs->lane);
                differs[a * all->count + b] = we_doubt || !they_doubt;
                differs[b * all->count + a] = they_doubt || !we_doubt;
                continue;
            }
            ours->allies++;
            theirs->allies++;
            if (!text_equal(ours->lane.target->backend, theirs->lane.target->backend))
                ours->confirmed = theirs->confirmed = true;
        }
    }
    for (size_t a = 0; a < all->count; a++) {
        const peer *rival = NULL;
        for (size_t b = 0; b < all->count; b++)
            if (differs[a * all->count + b] && (!rival || all->peers[b].allies > rival->allies))
                rival = &all->peers[b];
        if (rival && rival->allies >= all->peers[a].allies)
            set_outvoted(all, &all->peers[a], rival);
    }
    free(differs);
}

static void state_check(const panel *all, peer *one)
{
    result_row *row = &one->lane.row;
    const argument *open = first_open(&all->launch);
    const char *no_answers = json_get_text(one->lane.item->attachment, "no_answers");
    if (no_answers)
        row_note(row, "no_reference", "the reference gave no answer: %s", no_answers);
    if (open && one->confirmed) {
        free(row->check);
        row->check = text_copy("peer");
    } else if (open && all->compared && !one->outputs) {
        row_note(row, "unchecked", "unchecked: the temporary folder had no room for a copy of %s",
                 open->name);
    } else if (open) {
        row_note(row, "unchecked",
                 "unchecked: no other backend gave a %s to compare, and there is no expect.%s",
                 open->name, open->name);
    } else if (text_equal(row->check, "none")) {
        row_note(row, "unchecked", "unchecked: the kernel has no output to compare");
    }
}

/* On such a driver a long loop explains a wrong answer, and makes an unchecked time too short. */
static void note_loop_limit(lane *one)
{
    const char *loops = unseen_loop_limit(one);
    bool unchecked = one->row.status == OUTCOME_OK && text_equal(one->row.check, "none");
    if (loops && (unchecked || text_equal(one->row.reason_code, "mismatch")))
        row_note(&one->row, "loop_limit",
                 "this driver silently ends a thread's loops after %s iterations in all", loops);
}

static void add_row(run *session, const panel *all, peer *one)
{
    result_row *row = &one->lane.row;
    if (row->status == OUTCOME_OK)
        state_check(all, one);
    note_loop_limit(&one->lane);
    if (all->baseline && !text_equal(all->baseline->backend, one->lane.target->backend)) {
        row->baseline_device = text_copy(all->baseline->id);
        row->baseline_case = text_copy(row->case_name);
    } else if (!all->baseline && one->lane.item->baseline) {
        row_note(row, "no_baseline", "%s", all->no_baseline.text);
    }
    run_add(session, row);
}

void kernel_run_case(run *session, const plan_case *item)
{
    panel all = {0};
    all.baseline = item->baseline ? run_baseline(session, item->baseline, &all.no_baseline) : NULL;
    for (size_t i = 0; run_target_at(session, i); i++)
        add_peer(&all, session, run_target_at(session, i), item);
    if (all.baseline)
        add_peer(&all, session, all.baseline, item);

    reference_run(session, item);
    /* If a file has gone since the config was read, each worker will say so. */
    launch_error error;
    if (!launch_read_case(item->params, item->attachment, &all.launch, &error))
        launch_clear(&all.launch);
    all.compared = all.count > 1 && first_needing_peer(&all.launch);
    /* One at a time, since several APIs may share one device's memory. */
    for (size_t i = 0; i < all.count && !run_stopped(session); i++) {
        peer *one = &all.peers[i];
        if (all.compared)
            one->outputs = outputs_measure(session, &one->lane, &all.launch);
        else
            run_measure(session, &one->lane, 1);
    }
    bool finished = !run_stopped(session);
    if (finished)
        judge(&all);
    for (size_t i = 0; finished && i < all.count; i++)
        add_row(session, &all, &all.peers[i]);

    for (size_t i = 0; i < all.count; i++) {
        outputs_close(all.peers[i].outputs, &all.launch);
        lane_clear(&all.peers[i].lane);
    }
    free(all.peers);
    launch_clear(&all.launch);
}
