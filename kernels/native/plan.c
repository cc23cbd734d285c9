#include "native/plan.h"

#include "base/sizes.h"

#include <inttypes.h>

enum {
    /* Below this many grains one thread may win; above, several surely do. */
    MAYBE_ALONE_GRAINS = 64,
    /* From this many grains a thread, smaller groups let a fast core help a slow one. */
    BALANCED_GRAINS = 16,
    BALANCED_GROUPS = 4,
};

static void add_choice(native_choices *choices, uint64_t groups)
{
    for (size_t i = 0; i < choices->count; i++)
        if (choices->groups[i] == groups)
            return;
    choices->groups[choices->count++] = groups;
}

native_choices native_group_choices(const device_traits *traits, uint64_t grains)
{
    uint64_t threads = size_max(traits->compute_units, 1);
    native_choices choices = {0};
    add_choice(&choices, size_min(size_max(grains / 2, 1), threads));
    if (grains >= 2)
        add_choice(&choices, size_min(grains, threads));
    if (grains < MAYBE_ALONE_GRAINS) {
        add_choice(&choices, size_min(size_max(grains / 4, 1), threads));
        add_choice(&choices, 1);
    } else if (threads > 1 && grains / threads >= BALANCED_GRAINS) {
        add_choice(&choices, threads * BALANCED_GROUPS);
    }
    return choices;
}

native_cut native_cut_into(uint64_t total, uint64_t groups, uint64_t multiple)
{
    uint64_t each = size_div_up(total, groups);
    if (each > multiple)
        each = size_round_up(each, multiple);
    return (native_cut){each, size_div_up(total, each)};
}

void native_add(candidate_list *out, program_step step, const char *suffix)
{
    candidate *added = candidates_add(out, "g%" PRIu64 "%s", step.groups[0], suffix);
    if (added)
        program_add_step(&added->program, step);
}
