#include "planning.h"

#include "base/sizes.h"
#include "base/text.h"

#include <stdlib.h>

#define GUESSED_UNITS 32

bool plan_is_native(const device_traits *traits)
{
    return text_has_word(traits->formats, "native");
}

uint64_t plan_units(const device_traits *traits)
{
    if (!traits->is_gpu)
        return 1;
    return traits->compute_units ? traits->compute_units : GUESSED_UNITS;
}

uint64_t plan_resident_groups(const device_traits *traits, const kernel_row *row)
{
    const uint64_t drivers_bytes = 1024; /* in each group */
    uint64_t wanted = catalog_constant(row, "RESIDENT_GROUPS");
    uint64_t bytes = row->shared_bytes + catalog_constant(row, "DYNAMIC_SHARED") + drivers_bytes;
    if (!traits->unit_shared_bytes)
        return wanted;
    return size_min(wanted, size_max(traits->unit_shared_bytes / bytes, 1));
}

bool plan_allows(const device_traits *traits, const kernel_row *row)
{
    fault ignored;
    return device_traits_allow(traits, row, &ignored);
}

bool plan_serves(const kernel_row *row, const char *entry, uint64_t length)
{
    uint32_t width = catalog_constant(row, "WIDTH");
    return text_equal(row->entry, entry) && width != 0 && length % width == 0;
}

bool plan_multiplies(const kernel_row *row, const element_type *type)
{
    char *name = text_format("IS_%s", type->name);
    bool typed = catalog_constant(row, name);
    free(name);
    return typed;
}

program_step plan_folded(const device_traits *traits, program_step step)
{
    step.groups[1] = size_div_up(step.groups[0], traits->max_groups[0]);
    step.groups[0] = size_div_up(step.groups[0], step.groups[1]);
    return step;
}

void plan_small(const device_traits *traits, const char *name, uint64_t threads, program_step step,
                candidate_list *out)
{
    char *full_name = text_format("%s%s", plan_is_native(traits) ? "native_" : "", name);
    step.kernel = catalog_find(full_name);
    free(full_name);
    step.groups[0] = plan_is_native(traits) ? 1 : size_div_up(threads, step.kernel->group[0]);
    program_add_step(&candidates_add(out, "%u", step.kernel->group[0])->program, step);
}

void plan_library(const op_problem *problem, uint32_t routine, candidate_list *out)
{
    uint32_t result = (uint32_t)op_operand_count(problem->op) - 1;
    program_step call = {STEP_CALL, STEP_ARGS(arg_operand(0), arg_operand(1), arg_operand(result)),
                         .routine = {0, routine, problem->m, problem->n, problem->k}};
    program_add_step(&candidates_add(out, "library")->program, call);
}
