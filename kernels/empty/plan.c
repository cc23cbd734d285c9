#include "empty/empty.h"

#include "planning.h"

bool plan_empty(const device_traits *traits, program *out, fault *why)
{
    const kernel_row *row = catalog_find(plan_is_native(traits) ? "native_empty" : "empty");
    program_add_step(out, (program_step){.kernel = row});
    return program_fits(traits, out, why);
}
