#include "ops/op.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "ops/trial.h"

#include <string.h>

struct op {
    device *dev;
    op_problem problem;
    /* Our kernels. */
    recipe plan;
    gpurun_kernel *kernels[RECIPE_MAX_STEPS];
    gpurun_span workspace;
    /* Or the library's. */
    const gpurun_blas *blas;
    gpurun_call *call;
};

static op *op_new(device *dev, const op_problem *problem)
{
    op *made = memory_zeroed(1, sizeof *made);
    made->dev = dev;
    made->problem = *problem;
    return made;
}

void op_destroy(op *made)
{
    if (!made)
        return;
    if (made->call)
        made->blas->call_destroy(made->dev->handle, made->call);
    device_free(made->dev, made->workspace.buffer);
    free(made);
}

static bool create_call(op *made, json_t *chosen, fault *why)
{
    const op_problem *problem = &made->problem;
    made->blas = device_extension(made->dev, GPURUN_EXT_BLAS);
    if (!made->blas)
        return fault_skip(why, "unsupported", "the backend has no BLAS library");
    gpurun_blas_desc desc = {sizeof desc, GPURUN_BLAS_GEMM_F32, problem->m, problem->n, problem->k};
    if (problem->kind == OP_GEMM_F16)
        desc.routine = GPURUN_BLAS_GEMM_F16;
    else if (problem->kind == OP_MATVEC)
        desc.routine = GPURUN_BLAS_MATVEC_F32;
    else if (problem->kind != OP_GEMM)
        return fault_skip(why, "unsupported", "the library has no such routine");

    gpurun_properties about = plugin_properties_into(chosen);
    gpurun_error error = plugin_error_into(why);
    gpurun_call *call = NULL;
    if (!plugin_succeeded(made->blas->call_create(made->dev->handle, &desc, &about, &call, &error),
                          why))
        return false;
    made->call = call;
    return true;
}

bool op_possible(device *dev, const op_problem *problem, fault *why)
{
    if (!op_fits(&dev->traits, problem, why))
        return false;
    if (problem->variant != VARIANT_LIBRARY)
        return true;
    op *probe = op_new(dev, problem);
    bool found = create_call(probe, NULL, why);
    op_destroy(probe);
    return found;
}

static bool create_workspace(op *made, fault *why)
{
    uint64_t bytes = size_round_up(made->plan.workspace_bytes, 4);
    if (!bytes)
        return true;
    if (!device_has_room(made->dev, bytes, GPURUN_MEMORY_DEVICE, why) ||
        !device_alloc(made->dev, bytes, GPURUN_MEMORY_DEVICE, &made->workspace, NULL, why))
        return false;
    command_list zeroing = {0};
    commands_fill(&zeroing, made->workspace, 0);
    bool zeroed = device_run(made->dev, &zeroing, why);
    commands_clear(&zeroing);
    return zeroed;
}

bool op_from_recipe(device *dev, const op_problem *problem, const recipe *plan, op **made,
                    fault *why)
{
    op *built = op_new(dev, problem);
    built->plan = *plan;
    bool ready = true;
    for (size_t i = 0; ready && i < plan->step_count; i++)
        ready = device_kernel(dev, plan->steps[i].kernel, &built->kernels[i], why);
    if (ready && create_workspace(built, why)) {
        *made = built;
        return true;
    }
    op_destroy(built);
    return false;
}

static const recipe *find_recipe(const recipe_list *recipes, const char *name)
{
    for (size_t i = 0; name && i < recipes->count; i++)
        if (strcasecmp(recipes->items[i].name, name) == 0)
            return &recipes->items[i];
    return NULL;
}

static void explain_missing_pin(const recipe_list *recipes, const char *pin, fault *why)
{
    fault_set(why, OUTCOME_SKIPPED, "no_such_tile",
              "the device has no tile '%s' for this size; it has: %s", pin, recipes->items[0].name);
    for (size_t i = 1; i < recipes->count; i++)
        fault_set(why, OUTCOME_SKIPPED, why->code, "%s, %s", why->text, recipes->items[i].name);
}

static bool create_from_recipes(device *dev, const op_request *request, op **made, fault *why)
{
    recipe_list recipes;
    if (!op_recipes(&dev->traits, &request->problem, &recipes, why))
        return false;
    const recipe *choice = find_recipe(&recipes, request->pin ? request->pin : request->hint);
    if (!choice && request->pin)
        explain_missing_pin(&recipes, request->pin, why);
    else if (!choice)
        choice = trial_choose(dev, request, &recipes, why);
    bool created = choice && op_from_recipe(dev, &request->problem, choice, made, why);
    if (created && request->chosen) {
        if (request->problem.kind != OP_EMPTY)
            json_set_text(request->chosen, "tile", choice->name);
        device_describe_kernel(dev, choice->steps[0].kernel, request->chosen);
    }
    free(recipes.items);
    return created;
}

bool op_create(device *dev, const op_request *request, op **made, fault *why)
{
    if (request->problem.variant != VARIANT_LIBRARY)
        return create_from_recipes(dev, request, made, why);
    op *built = op_new(dev, &request->problem);
    if (create_call(built, request->chosen, why)) {
        *made = built;
        return true;
    }
    op_destroy(built);
    return false;
}

bool op_accumulates(const op *made)
{
    return made->call && made->problem.kind == OP_MATVEC;
}

static bool encode_map(const op *made, gpurun_tensor_map_desc desc, gpurun_span span, void *map,
                       fault *why)
{
    const gpurun_tensor_maps *maps = device_extension(made->dev, GPURUN_EXT_TENSOR_MAP);
    if (!maps)
        return fault_skip(why, "unsupported", "the backend has no tensor maps");
    desc.size = sizeof desc;
    desc.span = span;
    gpurun_error error = plugin_error_into(why);
    return plugin_succeeded(maps->encode(made->dev->handle, &desc, map, &error), why);
}

static bool record_step(const op *made, size_t index, const gpurun_span *operands,
                        command_list *commands, fault *why)
{
    const recipe_step *step = &made->plan.steps[index];
    gpurun_arg args[RECIPE_MAX_ARGS];
    _Alignas(64) char maps[RECIPE_MAX_ARGS][GPURUN_TENSOR_MAP_BYTES];
    gpurun_command launch = {.kind = GPURUN_COMMAND_LAUNCH,
                             .kernel = made->kernels[index],
                             .args = args,
                             .shared_bytes = step->shared_bytes};
    for (size_t i = 0; step->kernel->signature[i]; i++, launch.arg_count++) {
        const recipe_arg *from = &step->args[i];
        args[i] = device_signature_arg(step->kernel->signature[i]);
        if (from->kind == RECIPE_VALUE) {
            args[i].value = &from->value; /* its low bytes: both targets are little-endian */
            continue;
        }
        gpurun_span span = from->bytes ? span_part(made->workspace, from->offset, from->bytes)
                                       : operands[from->operand];
        if (from->kind != RECIPE_TENSOR_MAP)
            args[i].span = span;
        else if (encode_map(made, from->map, span, maps[i], why))
            args[i].value = maps[i];
        else
            return false;
    }
    for (int axis = 0; axis < 3; axis++) {
        launch.groups[axis] = (uint32_t)size_max(step->groups[axis], 1);
        launch.group[axis] = step->kernel->group[axis];
        launch.cluster[axis] = step->cluster[axis];
    }
    commands_add(commands, launch);
    return true;
}

bool op_record(const op *made, const gpurun_span *operands, command_list *commands, fault *why)
{
    if (made->call) {
        gpurun_span result = operands[op_operand_count(made->problem.kind) - 1];
        gpurun_arg args[] = {{.span = operands[0]}, {.span = operands[1]}, {.span = result}};
        commands_add(commands, (gpurun_command){.kind = GPURUN_COMMAND_CALL,
                                                .call = made->call,
                                                .args = args,
                                                .arg_count = COUNT_OF(args)});
    }
    for (size_t i = 0; i < made->plan.step_count; i++)
        if (!record_step(made, i, operands, commands, why))
            return false;
    return true;
}
