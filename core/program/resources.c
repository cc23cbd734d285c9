#include "program/resources.h"

#include <math.h>

/* NAN is not known, and fmax and fmin pass it over. */
typedef struct resources {
    double registers, spills, private_bytes, shared_bytes, occupancy;
} resources;

static void add_launch(const device *dev, const program_step *step, bool thorough, resources *worst)
{
    const uint32_t *group = step->source ? step->source->group : step->kernel->group;
    const gpurun_kernel_info info =
        device_kernel_ask(dev, step->compiled,
                          (gpurun_kernel_info){.flags = thorough ? GPURUN_INFO_THOROUGH : 0,
                                               .launch_threads = group[0] * group[1] * group[2],
                                               .launch_shared_bytes = step->shared_bytes});
    double shared = (double)info.shared_bytes + step->shared_bytes;
    for (size_t i = 0; i < step->arg_count; i++)
        shared += step->args[i].kind == STEP_ARG_LOCAL ? (double)step->args[i].bytes : 0;
    if (shared > 0 || info.registers)
        worst->shared_bytes = fmax(worst->shared_bytes, shared);
    if (info.registers)
        worst->registers = fmax(worst->registers, info.registers);
    if (info.known & GPURUN_KNOWS_SPILLS)
        worst->spills = fmax(worst->spills, info.spills);
    /* On a CPU that is the stack. */
    if (info.known & GPURUN_KNOWS_PRIVATE_BYTES && dev->traits.is_gpu)
        worst->private_bytes = fmax(worst->private_bytes, info.private_bytes);
    if (info.resident_threads && info.max_resident_threads)
        worst->occupancy =
            fmin(worst->occupancy, 100.0 * info.resident_threads / info.max_resident_threads);
}

void program_note_resources(const device *dev, const program *prog, bool thorough, result_row *row)
{
    resources worst = {NAN, NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < prog->step_count; i++)
        if (prog->steps[i].compiled)
            add_launch(dev, &prog->steps[i], thorough, &worst);
    row_set_metric(row, "registers", worst.registers, "", NULL);
    row_set_metric(row, "spills", worst.spills, "", NULL);
    row_set_metric(row, "private_memory", worst.private_bytes, "B", NULL);
    row_set_metric(row, "shared_memory", worst.shared_bytes, "B", NULL);
    row_set_metric(row, "occupancy", worst.occupancy, "%", NULL);
}
