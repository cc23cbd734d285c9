#include "argmax/argmax.h"

#include "base/sizes.h"
#include "planning.h"

#define STRETCH 1024 /* as in both kernels */

uint64_t argmax_leader_count(uint64_t count)
{
    return size_div_up(count, STRETCH);
}

void argmax_plan(const device_traits *traits, uint64_t count, candidate_list *out)
{
    program_step step = {
        .kernel = catalog_find(plan_is_native(traits) ? "native_argmax" : "argmax"),
        .groups = {argmax_leader_count(count)},
        STEP_ARGS(arg_operand(0), arg_operand(1), arg_word(count)),
    };
    program_add_step(&candidates_add(out, "%d", STRETCH)->program, step);
}

argmax_leader argmax_pick(const argmax_leader *leaders, uint64_t count)
{
    argmax_leader best = leaders[0];
    for (uint64_t i = 1; i < argmax_leader_count(count); i++)
        if (leaders[i].value > best.value)
            best = leaders[i];
    return best;
}
