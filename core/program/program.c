#include "program/program.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <string.h>

step_arg arg_value(const void *value, size_t bytes)
{
    step_arg arg = {.kind = STEP_ARG_VALUE, .bytes = bytes};
    if (bytes > sizeof arg.value)
        arg.long_value = value;
    else
        memcpy(&arg.value, value, bytes);
    return arg;
}

program_buffer *program_add_buffer(program *prog, program_buffer buffer)
{
    program_buffer *added = memory_zeroed(1, sizeof *added);
    *added = buffer;
    return *ARRAY_PUSH(prog->buffers, prog->buffer_count) = added;
}

program_step *program_add_step(program *prog, program_step step)
{
    step_arg *args = memory_zeroed(step.arg_count, sizeof *args);
    for (size_t i = 0; i < step.arg_count; i++)
        args[i] = step.args[i];
    step.args = args;
    step.compiled = NULL;
    step.call = NULL;
    program_step *added = ARRAY_PUSH(prog->steps, prog->step_count);
    *added = step;
    return added;
}

void program_add_arg(program_step *added, step_arg arg)
{
    added->args = memory_resize(added->args, added->arg_count + 1, sizeof arg);
    added->args[added->arg_count++] = arg;
}

void program_add_copy(program *prog, const program_buffer *source, const program_buffer *target)
{
    program_add_step(prog,
                     (program_step){STEP_COPY, STEP_ARGS(arg_buffer(source), arg_buffer(target))});
}

step_arg program_reserve(program *prog, uint64_t bytes)
{
    uint64_t offset = size_round_up(prog->workspace.bytes, 4096);
    prog->workspace.bytes = size_add(offset, bytes);
    return (step_arg){.operand = OPERAND_WORKSPACE, .offset = offset, .bytes = bytes};
}

static bool is_memory(const step_arg *arg)
{
    return arg->kind == STEP_ARG_BUFFER || arg->kind == STEP_ARG_TENSOR_MAP;
}

void program_append(program *prog, const program *part, const program_buffer *const *operands)
{
    prog->workspace.bytes = size_max(prog->workspace.bytes, part->workspace.bytes);
    for (size_t i = 0; i < part->step_count; i++) {
        program_step *step = program_add_step(prog, part->steps[i]);
        for (step_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
            if (is_memory(arg) && !arg->buffer && arg->operand != OPERAND_WORKSPACE)
                arg->buffer = operands[arg->operand];
    }
}

void program_clear(program *prog)
{
    for (size_t i = 0; i < prog->step_count; i++)
        free(prog->steps[i].args);
    for (size_t i = 0; i < prog->buffer_count; i++)
        free(prog->buffers[i]);
    free(prog->steps);
    free((void *)prog->buffers);
    *prog = (program){0};
}

static bool step_fits(const device_traits *traits, const program_step *step, fault *why)
{
    for (int axis = 0; axis < 3; axis++)
        if (!device_within(step->groups[axis], size_min(traits->max_groups[axis], UINT32_MAX),
                           "groups along an axis", why))
            return false;
    for (const step_arg *arg = step->args; arg < step->args + step->arg_count; arg++)
        if (is_memory(arg) &&
            !device_within(arg->bytes, traits->max_binding_bytes, "bytes in one binding", why))
            return false;
    return (!step->kernel || device_traits_allow(traits, step->kernel, why)) &&
           device_within(step->shared_bytes, traits->max_dynamic_shared_bytes,
                         "bytes of dynamic shared memory", why) &&
           device_within(step->loop_iterations, traits->max_loop_iterations,
                         "loop iterations in a thread", why);
}

bool program_fits(const device_traits *traits, const program *prog, fault *why)
{
    for (size_t i = 0; i < prog->step_count; i++)
        if (!step_fits(traits, &prog->steps[i], why))
            return false;
    return device_within(prog->workspace.bytes, traits->max_buffer_bytes, "bytes in one buffer",
                         why);
}

uint64_t program_copies(const program *prog)
{
    uint64_t copies = 1;
    for (size_t i = 0; i < prog->buffer_count; i++)
        copies = size_max(copies, prog->buffers[i]->copies);
    return copies;
}
