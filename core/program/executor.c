#include "program/executor.h"

#include "base/memory.h"
#include "base/sizes.h"

/* ---- Loading ---- */

/* The kinds and sizes of its arguments. The caller frees them. */
static gpurun_arg *signature_of(const program_step *step)
{
    gpurun_arg *args = memory_zeroed(step->arg_count, sizeof *args);
    for (size_t i = 0; i < step->arg_count; i++) {
        const step_arg *arg = &step->args[i];
        if (arg->kind == STEP_ARG_BUFFER)
            continue;
        args[i].kind = arg->kind == STEP_ARG_LOCAL ? GPURUN_ARG_LOCAL : GPURUN_ARG_VALUE;
        args[i].bytes =
            arg->kind == STEP_ARG_TENSOR_MAP ? GPURUN_TENSOR_MAP_BYTES : (uint32_t)arg->bytes;
    }
    return args;
}

static bool compile_kernel(device *dev, program_step *step, fault *why)
{
    gpurun_arg *signature = signature_of(step);
    gpurun_kernel *kernel = NULL;
    bool compiled;
    if (step->source) {
        gpurun_kernel_desc desc = *step->source;
        desc.args = signature;
        desc.arg_count = (uint32_t)step->arg_count;
        compiled = device_kernel_create(dev, &desc, &kernel, why);
    } else {
        compiled = device_kernel(dev, step->kernel, signature, step->arg_count, &kernel, why);
    }
    step->compiled = compiled ? kernel : NULL;
    free(signature);
    return compiled;
}

static bool create_call(device *dev, program_step *step, json_t *about, fault *why)
{
    const gpurun_blas *blas = device_extension(dev, GPURUN_EXT_BLAS);
    if (!blas)
        return fault_skip(why, "unsupported", "the backend has no BLAS library");
    step->routine.size = sizeof step->routine;
    gpurun_properties properties = plugin_properties_into(about);
    gpurun_error error = plugin_error_into(why);
    gpurun_call *call = NULL;
    if (!plugin_succeeded(
            blas->call_create(dev->handle, &step->routine, &properties, &call, &error), why))
        return false;
    step->call = call;
    return true;
}

bool program_compile(device *dev, program *prog, json_t *about, fault *why)
{
    for (size_t i = 0; i < prog->step_count; i++) {
        program_step *step = &prog->steps[i];
        if (step->kind == STEP_LAUNCH && !step->compiled && !compile_kernel(dev, step, why))
            return false;
        if (step->kind == STEP_CALL && !step->call && !create_call(dev, step, about, why))
            return false;
    }
    return true;
}

static bool load_workspace(device *dev, program_buffer *workspace, fault *why)
{
    if (workspace->bytes <= workspace->region.span.bytes)
        return true;
    buffer_unload(dev, workspace);
    *workspace = (program_buffer){.bytes = size_round_up(workspace->bytes, 4), .unguarded = true};
    return buffer_load(dev, workspace, 0, why) && region_set(dev, workspace->region, 0, why);
}

bool program_load(device *dev, program *prog, json_t *about, fault *why)
{
    if (!program_compile(dev, prog, about, why))
        return false;
    for (size_t i = 0; i < prog->buffer_count; i++)
        if (!prog->buffers[i]->region.span.bytes && !buffer_load(dev, prog->buffers[i], i, why))
            return false;
    return load_workspace(dev, &prog->workspace, why);
}

void program_destroy(device *dev, program *prog)
{
    for (size_t i = 0; i < prog->step_count; i++) {
        const program_step *step = &prog->steps[i];
        /* The device keeps built-in kernels. */
        if (step->source && step->compiled)
            device_kernel_destroy(dev, step->compiled);
        const gpurun_blas *blas = step->call ? device_extension(dev, GPURUN_EXT_BLAS) : NULL;
        if (blas)
            blas->call_destroy(dev->handle, step->call);
    }
    buffer_unload(dev, &prog->workspace);
    for (size_t i = 0; i < prog->buffer_count; i++)
        buffer_unload(dev, prog->buffers[i]);
    program_clear(prog);
}

/* ---- Recording ---- */

static region region_of(const program *prog, const step_arg *arg, uint64_t copy)
{
    region whole = buffer_region(arg->buffer ? arg->buffer : &prog->workspace, copy);
    return arg->bytes ? region_part(whole, arg->offset, arg->bytes) : whole;
}

static bool encode_map(device *dev, gpurun_tensor_map_desc desc, gpurun_span span, void *map,
                       fault *why)
{
    const gpurun_tensor_maps *maps = device_extension(dev, GPURUN_EXT_TENSOR_MAP);
    if (!maps)
        return fault_skip(why, "unsupported", "the backend has no tensor maps");
    desc.size = sizeof desc;
    desc.span = span;
    gpurun_error error = plugin_error_into(why);
    return plugin_succeeded(maps->encode(dev->handle, &desc, map, &error), why);
}

static gpurun_command command_of(const program_step *step, const gpurun_arg *args)
{
    gpurun_command command = {
        .kind = step->kind == STEP_CALL ? GPURUN_COMMAND_CALL : GPURUN_COMMAND_LAUNCH,
        .arg_count = (uint32_t)step->arg_count,
        .args = args,
        .kernel = step->compiled,
        .call = step->call,
        .shared_bytes = step->shared_bytes,
    };
    for (int axis = 0; axis < 3 && step->kind == STEP_LAUNCH; axis++) {
        command.groups[axis] = (uint32_t)size_max(step->groups[axis], 1);
        command.group[axis] = step->source ? step->source->group[axis] : step->kernel->group[axis];
        command.cluster[axis] = step->cluster[axis];
    }
    return command;
}

static bool record_step(device *dev, const program *prog, const program_step *step, uint64_t copy,
                        command_list *commands, fault *why)
{
    if (step->kind == STEP_COPY) {
        region_move(commands, region_of(prog, &step->args[0], copy),
                    region_of(prog, &step->args[1], copy));
        return true;
    }
    gpurun_arg *args = signature_of(step);
    char(*maps)[GPURUN_TENSOR_MAP_BYTES] = memory_resize(NULL, step->arg_count, sizeof *maps);
    bool bound = true;
    for (size_t i = 0; bound && i < step->arg_count; i++) {
        const step_arg *arg = &step->args[i];
        if (arg->kind == STEP_ARG_BUFFER) {
            args[i].span = region_of(prog, arg, copy).span;
        } else if (arg->kind == STEP_ARG_VALUE) {
            /* A short one's low bytes: hosts and devices are little-endian. */
            args[i].value = arg->bytes > sizeof arg->value ? arg->long_value : &arg->value;
        } else if (arg->kind == STEP_ARG_TENSOR_MAP) {
            args[i].value = maps[i];
            bound = encode_map(dev, arg->map, region_of(prog, arg, copy).span, maps[i], why);
        }
    }
    if (bound)
        commands_add(commands, command_of(step, args));
    free(maps);
    free(args);
    return bound;
}

bool program_record(device *dev, const program *prog, program_range range, command_list *commands,
                    fault *why)
{
    size_t end = range.step_count ? range.first_step + range.step_count : prog->step_count;
    for (uint64_t run = 0; run < size_max(range.runs, 1); run++)
        for (size_t i = range.first_step; i < end; i++)
            if (!record_step(dev, prog, &prog->steps[i], range.first_copy + run, commands, why))
                return false;
    return true;
}

bool program_batch(device *dev, const program *prog, program_range range, batch_options options,
                   stopwatch *watch, fault *why)
{
    return program_record(dev, prog, range, &watch->commands, why) &&
           stopwatch_ready(dev, watch, options, why);
}

bool program_time(device *dev, const program *prog, program_range range, batch_options options,
                  uint32_t wait, sample *out, fault *why)
{
    stopwatch watch = {0};
    bool ran = program_batch(dev, prog, range, options, &watch, why) &&
               stopwatch_run(dev, &watch, wait, out, why);
    stopwatch_clear(dev, &watch);
    return ran;
}

bool program_run(device *dev, const program *prog, fault *why)
{
    command_list commands = {0};
    bool ran = program_record(dev, prog, (program_range){0}, &commands, why) &&
               device_run(dev, &commands, why);
    commands_clear(&commands);
    return ran;
}

/* ---- Around a check ---- */

bool program_poison(device *dev, const program *prog, fault *why)
{
    for (size_t i = 0; i < prog->buffer_count; i++)
        if (prog->buffers[i]->output && !buffer_poison(dev, prog->buffers[i], why))
            return false;
    return true;
}

bool program_needs_restoring(const program *prog)
{
    for (size_t i = 0; i < prog->buffer_count; i++)
        if (prog->buffers[i]->restored)
            return true;
    return false;
}

bool program_restore(device *dev, const program *prog, fault *why)
{
    for (size_t i = 0; i < prog->buffer_count; i++)
        if (prog->buffers[i]->restored && !buffer_restore(dev, prog->buffers[i], why))
            return false;
    return true;
}

bool program_check_guards(device *dev, const program *prog, fault *why)
{
    for (size_t i = 0; i < prog->buffer_count; i++)
        if (!buffer_check_guards(dev, prog->buffers[i], why))
            return false;
    return true;
}
