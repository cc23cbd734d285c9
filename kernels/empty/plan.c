#include "empty/empty.h"

#include "planning.h"

bool plan_empty(const device_traits *traits, program *out, fault *why)
{
    const kernel_row *row = catalog_find(plan_is_native(traits) ? "native_empty" : "empty");
    program_add_step(out, (program_step){.kernel = row});
    return program_fits(traits, out, why);
}

bool plan_stand_in(const device_traits *traits, const program_buffer *unchanged, program *out,
                   fault *why)
{
    if (plan_is_native(traits))
        return plan_empty(traits, out, why);
    program_add_step(out, (program_step){.kernel = catalog_find("stand_in"),
                                         STEP_ARGS(arg_buffer(unchanged), arg_word(0))});
    return program_fits(traits, out, why);
}
