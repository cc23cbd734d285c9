/* Compares the outputs of a sweep's rows, where their inputs, types and lengths are equal.
 *
 * A row holds only a digest of each output, so nothing else has to outlast a case or a killed run.
 * Where digests differ, as rounding alone may make them, one case of each is run again. */
#include "suites/kernel/sweep.h"

#include "base/memory.h"
#include "base/text.h"
#include "suites/kernel/compare.h"
#include "suites/kernel/kernel.h"
#include "suites/kernel/outputs.h"

/* Different answers that are kept at once, to hold the rest to. */
#define MOST_ANSWERS 4

/* Candidates whose output is the same bit for bit. */
typedef struct variant {
    const sweep_row *first;
    size_t votes;
    struct variant *answer; /* the one that it agrees with, or itself; NULL if it gave none */
    size_t support;         /* votes of all that have it as their answer */
    npy_array output;       /* while it is kept */
    char *difference;       /* from the first answer */
} variant;

/* One output of the candidates that can be compared on it. */
typedef struct ballot {
    const sweep *group;
    size_t index; /* of the argument */
    char *digest_key;
    variant *variants;
    size_t count;
} ballot;

static const char *digest_of(const ballot *poll, const sweep_row *one)
{
    return json_get_text(one->row->chosen, poll->digest_key);
}

static variant *find_variant(const ballot *poll, const sweep_row *one)
{
    const char *digest = digest_of(poll, one);
    for (variant *each = poll->variants; each < poll->variants + poll->count; each++)
        if (each->first == one || (digest && text_equal(digest, digest_of(poll, each->first))))
            return each;
    return NULL;
}

static bool read_launch(const sweep_row *one, kernel_launch *launch)
{
    launch_error error;
    return launch_read_case(one->item->params, one->item->attachment, launch, &error);
}

static bool fetch_output(run *session, const ballot *poll, const kernel_launch *launch,
                         variant *one)
{
    plan_case brief = sweep_row_again(one->first, true);
    brief.sampling.samples = 1;
    brief.sampling.warmup = 0;
    lane again = {.target = poll->group->on, .item = &brief};
    npy_array *outputs = outputs_measure(session, &again, launch);
    if (outputs) {
        one->output = outputs[poll->index];
        outputs[poll->index] = (npy_array){0};
    }
    outputs_close(outputs, launch);
    lane_clear(&again);
    json_decref(brief.attachment);
    return one->output.type;
}

static bool matches(const ballot *poll, const kernel_launch *launch, variant *one,
                    const variant *answer)
{
    char *setting = sweep_describe(poll->group, answer->first);
    char *authority = text_format("the row of %s", setting);
    comparison rule =
        comparison_of(&launch->args[poll->index], &answer->output, authority, launch->tolerance);
    fault why;
    bool same = comparison_check_all(&rule, one->output.data, &why);
    if (!same && !one->difference)
        one->difference = text_copy(why.text);
    free(authority);
    free(setting);
    return same;
}

static int most_votes_first(const void *a, const void *b)
{
    const variant *one = a;
    const variant *other = b;
    return one->votes != other->votes ? (one->votes < other->votes ? 1 : -1)
                                      : (one->first > other->first) - (one->first < other->first);
}

static void find_answers(run *session, const ballot *poll)
{
    variant *kept[MOST_ANSWERS];
    size_t kept_count = 0;
    for (variant *one = poll->variants; one < poll->variants + poll->count; one++) {
        kernel_launch launch;
        if (read_launch(one->first, &launch) && !run_stopped(session) &&
            fetch_output(session, poll, &launch, one)) {
            size_t at = 0;
            while (at < kept_count && !matches(poll, &launch, one, kept[at]))
                at++;
            one->answer = at < kept_count ? kept[at] : one;
            one->answer->support += one->votes;
            if (one->answer == one && kept_count < MOST_ANSWERS)
                kept[kept_count++] = one;
            else
                npy_close(&one->output);
        }
        launch_clear(&launch);
    }
    while (kept_count)
        npy_close(&kept[--kept_count]->output);
}

static void state_difference(const ballot *poll, const variant *own, sweep_row *one)
{
    /* The first answer was held to no other, so it takes the words of one that was held to it. */
    const variant *witness = own;
    for (size_t i = 0; !witness->difference && i < poll->count; i++)
        witness = &poll->variants[i];
    char *setting = sweep_describe(poll->group, witness->first);
    free(one->difference);
    one->difference = text_format("with %s, %s", setting, witness->difference);
    free(setting);
}

/* `voters` marks the candidates that take part. */
static void hold_ballot(run *session, ballot *poll, const bool *voters)
{
    const sweep *group = poll->group;
    poll->count = 0;
    for (size_t i = 0; i < group->count; i++) {
        if (voters[i] && !find_variant(poll, &group->rows[i]))
            poll->variants[poll->count++] = (variant){.first = &group->rows[i]};
        if (voters[i])
            find_variant(poll, &group->rows[i])->votes++;
    }
    if (poll->count < 2)
        return;
    qsort(poll->variants, poll->count, sizeof *poll->variants, most_votes_first);
    find_answers(session, poll);
    size_t cast = 0;
    for (size_t i = 0; i < poll->count; i++)
        cast += poll->variants[i].support;
    for (size_t i = 0; i < group->count; i++) {
        sweep_row *one = &group->rows[i];
        const variant *own = voters[i] ? find_variant(poll, one) : NULL;
        if (own && own->answer && 2 * own->answer->support <= cast) {
            state_difference(poll, own, one);
        } else if (own && !own->answer && !one->difference) {
            one->difference = text_copy("its digest differs, and it could not be run again and "
                                        "copied to the temporary folder");
        }
    }
    for (size_t i = 0; i < poll->count; i++)
        free(poll->variants[i].difference);
}

static const json_t *argument_identity(const plan_case *item, const argument *arg)
{
    char *key = text_format("arg.%s", arg->name);
    const json_t *value = json_object_get(json_object_get(item->attachment, "identity"), key);
    free(key);
    return value;
}

json_t *sweep_question(const plan_case *item, const kernel_launch *launch, const argument *output)
{
    json_t *question = json_array();
    for (const argument *arg = launch->args; arg < launch->args + launch->arg_count; arg++)
        if (arg == output || (arg->role != ROLE_OUT && arg->role != ROLE_LOCAL))
            json_array_append(question, (json_t *)argument_identity(item, arg));
    return question;
}

/* False if the candidates fall into several lots. */
static bool compare_output(run *session, const sweep *group, const kernel_launch *launch,
                           size_t index)
{
    json_t *questions = json_array();
    for (size_t i = 0; i < group->count; i++)
        json_array_append_new(questions,
                              sweep_question(group->rows[i].item, launch, &launch->args[index]));
    ballot poll = {group, index, kernel_digest_key(launch->args[index].name),
                   memory_zeroed(group->count, sizeof(variant)), 0};
    bool *voters = memory_zeroed(group->count, sizeof *voters);
    bool *voted = memory_zeroed(group->count, sizeof *voted);
    size_t lots = 0;
    for (size_t first = 0; first < group->count; first++) {
        if (voted[first])
            continue;
        lots++;
        for (size_t i = 0; i < group->count; i++) {
            voters[i] = json_equal(json_array_get(questions, first), json_array_get(questions, i));
            voted[i] |= voters[i];
        }
        hold_ballot(session, &poll, voters);
    }
    free(voted);
    free(voters);
    free(poll.variants);
    free(poll.digest_key);
    json_decref(questions);
    return lots == 1;
}

bool sweep_compare_outputs(run *session, const sweep *group)
{
    kernel_launch launch;
    bool readable = read_launch(&group->rows[0], &launch);
    bool any = false;
    bool all = true;
    for (size_t i = 0; readable && i < launch.arg_count; i++) {
        const argument *arg = &launch.args[i];
        any |= argument_is_output(arg) && !arg->unchecked;
        if (argument_needs_peer(arg))
            all &= compare_output(session, group, &launch, i);
    }
    launch_clear(&launch);
    return any && all;
}
