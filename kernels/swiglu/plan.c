#include "swiglu/swiglu.h"

#include "planning.h"

void swiglu_plan(const device_traits *traits, uint64_t count, candidate_list *out)
{
    program_step step = {
        STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2), arg_word(count))};
    plan_small(traits, "swiglu", count, step, out);
}
