#include "suites/decode/stages.h"

#include "base/sizes.h"
#include "base/text.h"
#include "planning.h"
#include "runner/child.h"

#include <stdlib.h>

#define LEAST_TRIAL_BYTES (64 * MIB)
#define MOST_TRIAL_BYTES (256 * MIB)

static uint64_t bytes_of(const stage *one)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < MATVEC_OPERANDS; i++)
        bytes += one->operands[i] ? one->operands[i]->bytes : 0;
    return bytes;
}

/* A candidate runs on that stage of layer after layer: cold, unless all of those fit a cache. */
static void add_entrant(const device_traits *traits, const stage_list *list, size_t index,
                        const candidate *entrant, program *out)
{
    uint64_t enough = size_min(
        size_max(size_mul(4, device_largest_cache(traits)), LEAST_TRIAL_BYTES), MOST_TRIAL_BYTES);
    for (uint64_t i = index, bytes = 0; i < list->count && bytes < enough; i++) {
        const stage *one = &list->items[i];
        const candidate *same = text_equal(one->kind, list->items[index].kind)
                                    ? candidates_find(&one->candidates, entrant->name)
                                    : NULL;
        if (same) {
            program_append(out, &same->program, one->operands);
            bytes += bytes_of(one);
        }
    }
}

static bool hold_trial(experiment *exp, const stage_list *list, size_t index, fault *why)
{
    const device_traits *traits = &exp->device->traits;
    const stage *first = &list->items[index];
    /* Software takes the likeliest: compiling the others would cost more than they could tell. */
    bool races = traits->is_gpu || plan_is_native(traits), open = true;
    candidate_list entrants = {0};
    for (size_t i = 0; i < first->candidates.count; i++) {
        const candidate *each = &first->candidates.items[i];
        candidate *added = candidates_add(&entrants, "%s", each->name);
        added->reserve = each->reserve || !open;
        open &= races || each->reserve;
        add_entrant(traits, list, index, each, &added->program);
    }
    const candidate *winner = tune(exp->device, &entrants, (tuning){.waker = exp->waker}, why);
    if (winner)
        json_set_text(exp->row.chosen, first->kind, winner->name);
    candidates_clear(&entrants);
    child_renew_timeout();
    return winner;
}

bool stages_choose(experiment *exp, stage_list *list, size_t index, const candidate **choice,
                   fault *why)
{
    stage *one = &list->items[index];
    if (!one->candidates.count ||
        !candidates_keep_feasible(&exp->device->traits, &one->candidates, why))
        return false;
    const char *name = json_get_text(exp->decided, one->kind);
    if (!name && one->candidates.count > 1 && !json_object_get(exp->row.chosen, one->kind) &&
        !hold_trial(exp, list, index, why))
        return false;
    *choice =
        candidates_find(&one->candidates, name ? name : json_get_text(exp->row.chosen, one->kind));
    *choice = *choice ? *choice : one->candidates.items;
    return true;
}

void stages_clear(stage_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        candidates_clear(&list->items[i].candidates);
    free(list->items);
    *list = (stage_list){0};
}
