/* One command: checked and laid out when its batch is made, then issued to a stream. */
#include "objects.h"

#include <stdlib.h>

enum { PORTABLE_CLUSTER_GROUPS = 8, BLAS_OPERANDS = 3 };

static gpurun_status lay_out_arguments(cuda_step *step, gpurun_error *error)
{
    const gpurun_command *command = step->command;
    if (!command->arg_count)
        return GPURUN_OK;
    step->addresses = calloc(command->arg_count, sizeof *step->addresses);
    step->params = (void **)calloc(command->arg_count, sizeof *step->params);
    if (!step->addresses || !step->params)
        return plugin_no_host_memory(error);
    for (uint32_t i = 0; i < command->arg_count; i++) {
        const gpurun_arg *arg = &command->args[i];
        if (arg->kind == GPURUN_ARG_BUFFER) {
            step->addresses[i] = span_address(&arg->span);
            step->params[i] = &step->addresses[i];
        } else if (arg->kind == GPURUN_ARG_VALUE) {
            step->params[i] = (void *)arg->value;
        } else {
            return plugin_fail(error, GPURUN_UNSUPPORTED, "CUDA has no arguments of kind %u",
                               arg->kind);
        }
    }
    return GPURUN_OK;
}

static bool fits_signature(const gpurun_command *command)
{
    bool fits = command->arg_count == command->kernel->arg_count;
    for (uint32_t i = 0; fits && i < command->arg_count; i++)
        fits = arg_bytes(&command->args[i]) == command->kernel->arg_bytes[i];
    return fits;
}

/* Beyond 48 KiB, a kernel has to ask. */
gpurun_status kernel_allow_shared(const gpurun_device *device, gpurun_kernel *kernel,
                                  uint32_t bytes, gpurun_error *error)
{
    if (bytes <= kernel->dynamic_shared_bytes)
        return GPURUN_OK;
    const uint64_t total = (uint64_t)bytes + kernel->info.shared_bytes;
    if (total > device->max_shared_bytes)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the launch needs %llu bytes of shared memory; the GPU has %u a group",
                           (unsigned long long)total, device->max_shared_bytes);
    const cu_result result =
        cu.function_set(kernel->function, CU_FUNCTION_MAX_DYNAMIC_SHARED, (int)bytes);
    if (result == CU_SUCCESS)
        kernel->dynamic_shared_bytes = bytes;
    return driver_check(result, "can't raise the kernel's shared memory", error);
}

static gpurun_status allow_cluster(const gpurun_device *device, const gpurun_command *command,
                                   gpurun_error *error)
{
    const uint32_t *cluster = command->cluster;
    if (!cluster[0] && !cluster[1] && !cluster[2])
        return GPURUN_OK;
    if (!cuda_has_clusters(device->ordinal))
        return plugin_fail(error, GPURUN_UNSUPPORTED, "clusters need compute capability 9.0");
    for (int axis = 0; axis < 3; axis++)
        if (!cluster[axis] || command->groups[axis] % cluster[axis])
            return plugin_fail(error, GPURUN_INVALID, "%u groups make no whole clusters of %u",
                               command->groups[axis], cluster[axis]);
    if ((uint64_t)cluster[0] * cluster[1] * cluster[2] <= PORTABLE_CLUSTER_GROUPS)
        return GPURUN_OK;
    return driver_check(cu.function_set(command->kernel->function, CU_FUNCTION_LARGE_CLUSTERS, 1),
                        "can't allow large clusters", error);
}

static gpurun_status prepare_launch(const gpurun_device *device, const gpurun_command *command,
                                    gpurun_error *error)
{
    if (!fits_signature(command))
        return plugin_fail(error, GPURUN_INVALID,
                           "the launch's arguments are not those that its kernel was made with");
    const uint64_t threads = (uint64_t)command->group[0] * command->group[1] * command->group[2];
    if (threads > command->kernel->info.max_group_threads)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the group has %llu threads; this kernel can have %u",
                           (unsigned long long)threads, command->kernel->info.max_group_threads);
    const gpurun_status status =
        kernel_allow_shared(device, command->kernel, command->shared_bytes, error);
    return status == GPURUN_OK ? allow_cluster(device, command, error) : status;
}

gpurun_status step_prepare(gpurun_device *device, const gpurun_command *command, cuda_step *step,
                           gpurun_error *error)
{
    const uint32_t kind = command->kind;
    *step = (cuda_step){.command = command};
    if (kind == GPURUN_COMMAND_CALL && command->arg_count != BLAS_OPERANDS)
        return plugin_fail(error, GPURUN_INVALID, "a library call takes %d buffers, not %u",
                           BLAS_OPERANDS, command->arg_count);
    if (kind == GPURUN_COMMAND_LAUNCH || kind == GPURUN_COMMAND_CALL) {
        const gpurun_status status = lay_out_arguments(step, error);
        if (status != GPURUN_OK || kind == GPURUN_COMMAND_CALL)
            return status;
        return prepare_launch(device, command, error);
    }
    const bool from_buffer = kind == GPURUN_COMMAND_COPY || kind == GPURUN_COMMAND_DOWNLOAD;
    const bool to_buffer = kind != GPURUN_COMMAND_DOWNLOAD;
    step->source = from_buffer ? span_address(&command->source) : (uintptr_t)command->host;
    step->target = to_buffer ? span_address(&command->target) : (uintptr_t)command->host;
    return GPURUN_OK;
}

static cu_result launch(const cuda_step *step, cu_stream *stream)
{
    const gpurun_command *c = step->command;
    if (!c->cluster[0])
        return cu.launch(c->kernel->function, c->groups[0], c->groups[1], c->groups[2], c->group[0],
                         c->group[1], c->group[2], c->shared_bytes, stream, step->params, NULL);
    const cu_launch_attribute cluster = {CU_LAUNCH_CLUSTER,
                                         {c->cluster[0], c->cluster[1], c->cluster[2]}};
    const cu_launch_config config = {
        .grid = {c->groups[0], c->groups[1], c->groups[2]},
        .block = {c->group[0], c->group[1], c->group[2]},
        .shared_bytes = c->shared_bytes,
        .stream = stream,
        .attributes = &cluster,
        .attribute_count = 1,
    };
    return cu.launch_with(&config, c->kernel->function, step->params, NULL);
}

gpurun_status step_issue(gpurun_device *device, const cuda_step *step, cu_stream *stream,
                         gpurun_error *error)
{
    const gpurun_command *command = step->command;
    switch (command->kind) {
    case GPURUN_COMMAND_LAUNCH:
        return driver_check(launch(step, stream), "can't launch the kernel", error);
    case GPURUN_COMMAND_CALL:
        return blas_issue(device, command->call, step->addresses, error);
    case GPURUN_COMMAND_FILL:
        return driver_check(
            cu.fill(step->target, command->pattern, command->target.bytes / 4, stream),
            "can't fill", error);
    case GPURUN_COMMAND_DOWNLOAD:
        return driver_check(cu.copy(step->target, step->source, command->source.bytes, stream),
                            "can't download", error);
    default:
        return driver_check(cu.copy(step->target, step->source, command->target.bytes, stream),
                            "can't copy", error);
    }
}

void step_release(cuda_step *step)
{
    free(step->addresses);
    free((void *)step->params);
}
