#include "suites/kernel/answers.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/text.h"
#include "suites/kernel/compare.h"
#include "suites/kernel/outputs.h"
#include "suites/kernel/source.h"
#include "suites/kernel/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MOST_KEPT 8    /* answers whose outputs are mapped at once */
#define CLEAR_LEAD 2.5 /* standard deviations of the lead that chance gives in an even split */

struct answer {
    plan_case item; /* the first that gave it */
    kernel_launch launch;
    char *name;  /* a hash of that one's digests */
    json_t *lot; /* {votes, most, leader}, of all that must agree with it */
    size_t votes;
    npy_array *outputs; /* or NULL */
    char *difference;   /* or NULL */
};

/* NULL if the case has no output to compare. */
static json_t *lot_of(answer_book *book, const plan_case *item, const kernel_launch *launch,
                      uint64_t *hash)
{
    bool any = false;
    *hash = HASH_START;
    for (const argument *arg = launch->args; arg < launch->args + launch->arg_count; arg++) {
        if (!argument_needs_peer(arg))
            continue;
        json_t *question = sweep_question(item, launch, arg);
        char *text = json_as_text(question);
        *hash = hash_bytes(*hash, text, strlen(text));
        any = true;
        free(text);
        json_decref(question);
    }
    char key[17];
    snprintf(key, sizeof key, "%016" PRIx64, *hash);
    return any ? json_ensure(book->lots, key, JSON_OBJECT) : NULL;
}

static char *name_outputs(const result_row *row, uint64_t hash)
{
    const char *key;
    json_t *value;
    json_object_foreach (row->chosen, key, value) {
        if (ascii_prefix(key, "digest.") && json_is_string(value))
            hash = hash_bytes(hash, json_string_value(value), json_string_length(value));
    }
    return text_format("%016" PRIx64, hash);
}

static void keep_outputs(const answer_book *book, answer *one, npy_array *outputs)
{
    answer *least = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < book->count; i++) {
        answer *other = book->answers[i];
        kept += other->outputs != NULL;
        if (other->outputs && (!least || other->votes < least->votes))
            least = other;
    }
    if (least && kept >= MOST_KEPT) {
        outputs_close(least->outputs, &least->launch);
        least->outputs = NULL;
    }
    one->outputs = outputs;
}

/* After a resume, or once they have made way for others. */
static void fetch_outputs(const answer_book *book, answer *one)
{
    plan_case brief = sweep_row_again(&(sweep_row){.item = &one->item}, true);
    brief.sampling.samples = 1;
    brief.sampling.warmup = 0;
    lane again = {.target = book->on, .item = &brief};
    keep_outputs(book, one, outputs_measure(book->session, &again, &one->launch));
    lane_clear(&again);
    json_decref(brief.attachment);
    run_stop_workers(book->session);
}

static bool agrees(const answer *known, const kernel_launch *launch, const npy_array *outputs,
                   fault *why)
{
    for (size_t i = 0; i < launch->arg_count; i++) {
        const argument *arg = &launch->args[i];
        if (!argument_needs_peer(arg))
            continue;
        comparison rule =
            comparison_of(arg, &known->outputs[i], "another candidate", launch->tolerance);
        if (!comparison_check_all(&rule, outputs[i].data, why))
            return false;
    }
    return true;
}

/* The index of the answer that the outputs match, the leader's first; else the book's count. */
static size_t find_match(const answer_book *book, const json_t *lot, const kernel_launch *launch,
                         const npy_array *outputs, fault *why)
{
    const size_t first = json_get_count(lot, "leader");
    if (!json_get_count(lot, "votes"))
        return book->count;
    fault_set(why, OUTCOME_WRONG, "mismatch",
              "its digest differs, and the outputs could not be copied to the temporary folder");
    if (outputs && !book->answers[first]->outputs)
        fetch_outputs(book, book->answers[first]);
    for (size_t i = 0; outputs && i < book->count; i++) {
        const answer *known = book->answers[(first + i) % book->count];
        fault ignored;
        if (known->lot == lot && known->outputs &&
            agrees(known, launch, outputs, i ? &ignored : why))
            return (first + i) % book->count;
    }
    return book->count;
}

static size_t place_named(const answer_book *book, const char *name)
{
    const json_t *place = name ? json_object_get(book->by_digest, name) : NULL;
    return place ? (size_t)json_integer_value(place) : book->count;
}

static void count_vote(const answer_book *book, size_t place)
{
    answer *given = book->answers[place];
    json_set_count(given->lot, "votes", json_get_count(given->lot, "votes") + 1);
    if (++given->votes > json_get_count(given->lot, "most")) {
        json_set_count(given->lot, "most", given->votes);
        json_set_count(given->lot, "leader", place);
    }
}

const answer *answers_add(answer_book *book, const plan_case *item, result_row *row,
                          const char *copies)
{
    if (!book->lots) {
        book->lots = json_object();
        book->by_digest = json_object();
    }
    kernel_launch launch;
    launch_error error;
    uint64_t hash;
    json_t *lot = launch_read_case(item->params, item->attachment, &launch, &error)
                      ? lot_of(book, item, &launch, &hash)
                      : NULL;
    if (!lot) {
        launch_clear(&launch);
        return NULL;
    }
    char *name = name_outputs(row, hash);
    npy_array *outputs = copies ? outputs_collect(copies, &launch, true) : NULL;
    size_t place = place_named(book, copies ? name : json_get_text(row->chosen, "answer"));
    fault why = {0};
    if (copies && place == book->count)
        place = find_match(book, lot, &launch, outputs, &why);
    json_set_count(book->by_digest, name, place);
    if (place == book->count) {
        answer *added = memory_zeroed(1, sizeof *added);
        *added = (answer){*item, launch, name, .lot = lot};
        json_incref(item->params);
        json_incref(item->attachment);
        if (*why.text)
            json_set_text(row->chosen, "difference", why.text);
        added->difference = text_copy(json_get_text(row->chosen, "difference"));
        if (outputs)
            keep_outputs(book, added, outputs);
        *ARRAY_PUSH(book->answers, book->count) = added;
    } else {
        outputs_close(outputs, &launch);
        launch_clear(&launch);
        free(name);
    }
    count_vote(book, place);
    json_set_text(row->chosen, "answer", book->answers[place]->name);
    return book->answers[place];
}

bool answer_leads(const answer *given)
{
    return !given || given->votes == json_get_count(given->lot, "most");
}

bool answer_has_majority(const answer *given)
{
    return !given || 2 * given->votes > json_get_count(given->lot, "votes");
}

bool answer_has_rival(const answer_book *book, const answer *given)
{
    for (size_t i = 0; given && i < book->count; i++) {
        const answer *other = book->answers[i];
        const double ours = (double)given->votes, theirs = (double)other->votes;
        if (other != given && other->lot == given->lot && theirs > 1 &&
            ours - theirs < CLEAR_LEAD * sqrt(ours + theirs))
            return true;
    }
    return false;
}

bool answers_are_contested(const answer_book *book)
{
    for (size_t i = 0; i < book->count; i++)
        if (answer_leads(book->answers[i]) && answer_has_rival(book, book->answers[i]))
            return true;
    return false;
}

/* The first of a lot was held to no other, so it takes the words of one that was held to it. */
const char *answer_difference(const answer_book *book, const answer *given)
{
    const char *words = given->difference;
    for (size_t i = 0; !words && i < book->count; i++)
        words = book->answers[i]->lot == given->lot ? book->answers[i]->difference : NULL;
    return words ? words : "their digests differ";
}

void answers_clear(answer_book *book)
{
    for (size_t i = 0; i < book->count; i++) {
        answer *one = book->answers[i];
        outputs_close(one->outputs, &one->launch);
        launch_clear(&one->launch);
        json_decref(one->item.params);
        json_decref(one->item.attachment);
        free(one->name);
        free(one->difference);
        free(one);
    }
    free((void *)book->answers);
    json_decref(book->by_digest);
    json_decref(book->lots);
}
