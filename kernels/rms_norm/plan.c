#include "rms_norm/rms_norm.h"

#include "planning.h"

void rms_norm_plan(const device_traits *traits, uint64_t count, float epsilon, candidate_list *out)
{
    const kernel_row *row = catalog_find("rms_norm_256");
    if (plan_is_native(traits))
        row = catalog_find("native_rms_norm");
    else if (!traits->is_gpu || !plan_allows(traits, row))
        row = catalog_find("rms_norm_64");
    program_step step = {
        .kernel = row,
        .loop_iterations = count / row->group[0] + 64,
        STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(2), arg_word(count / 4),
                  arg_value(&epsilon, sizeof epsilon)),
    };
    program_add_step(&candidates_add(out, "%u", row->group[0])->program, step);
}
