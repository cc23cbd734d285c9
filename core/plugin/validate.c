/* The checks on spans and commands that no plugin has to repeat. */
#include "plugin/device_state.h"

#include "base/sizes.h"

#include <inttypes.h>

const live_buffer *device_check_span(const device *dev, gpurun_span span, fault *why)
{
    const live_buffer *buffer = buffer_table_find(&dev->state->buffers, span.buffer);
    if (!buffer)
        fault_set(why, OUTCOME_FAILED, "invalid", "a span names no live buffer");
    else if (!span.bytes || size_add(span.offset, span.bytes) > buffer->bytes)
        fault_set(why, OUTCOME_FAILED, "invalid",
                  "%" PRIu64 " bytes at offset %" PRIu64 " are not within a buffer of %" PRIu64,
                  span.bytes, span.offset, buffer->bytes);
    else
        return buffer;
    return NULL;
}

static bool check_device_span(const device *dev, gpurun_span span, fault *why)
{
    const live_buffer *buffer = device_check_span(dev, span, why);
    return buffer && (buffer->memory != GPURUN_MEMORY_PINNED ||
                      fault_fail(why, "invalid", "only a copy may use pinned memory"));
}

static bool check_args(const device *dev, const gpurun_command *command, fault *why)
{
    const device_traits *traits = &dev->traits;
    uint64_t value_bytes = 0;
    uint64_t local_bytes = 0;
    for (uint32_t i = 0; i < command->arg_count; i++) {
        const gpurun_arg *arg = &command->args[i];
        if (arg->kind != GPURUN_ARG_BUFFER) {
            *(arg->kind == GPURUN_ARG_VALUE ? &value_bytes : &local_bytes) += arg->bytes;
            continue;
        }
        if (!check_device_span(dev, arg->span, why) ||
            !device_within(arg->span.bytes, traits->max_binding_bytes, "bytes in one binding", why))
            return false;
        if (arg->span.offset % traits->binding_alignment)
            return fault_fail(why, "invalid", "a binding's offset is not a multiple of %" PRIu64,
                              traits->binding_alignment);
    }
    return device_within(value_bytes, traits->max_value_bytes, "bytes of plain arguments", why) &&
           device_within(local_bytes, traits->max_shared_bytes, "bytes of shared memory", why);
}

static bool check_launch(const device *dev, const gpurun_command *command, fault *why)
{
    const device_traits *traits = &dev->traits;
    for (int axis = 0; axis < 3; axis++) {
        if (!command->groups[axis] || !command->group[axis])
            return fault_fail(why, "invalid", "a launch has no threads");
        if (!device_within(command->groups[axis], traits->max_groups[axis], "groups along an axis",
                           why))
            return false;
    }
    return device_traits_allow_group(traits, command->group, why) &&
           device_within(command->shared_bytes, traits->max_dynamic_shared_bytes,
                         "bytes of dynamic shared memory", why) &&
           check_args(dev, command, why);
}

static bool check_copy(const device *dev, gpurun_span source, gpurun_span target, fault *why)
{
    const live_buffer *from = device_check_span(dev, source, why);
    const live_buffer *to = from ? device_check_span(dev, target, why) : NULL;
    if (!to)
        return false;
    if (source.bytes != target.bytes)
        return fault_fail(why, "invalid", "a copy's two spans differ in length");
    if (from->memory == GPURUN_MEMORY_PINNED && to->memory == GPURUN_MEMORY_PINNED)
        return fault_fail(why, "invalid", "a copy has pinned memory on both sides");
    bool overlap = from == to && source.offset < target.offset + target.bytes &&
                   target.offset < source.offset + source.bytes;
    return !overlap || fault_fail(why, "invalid", "a copy's two spans overlap");
}

static bool check_command(const device *dev, const gpurun_command *command, fault *why)
{
    switch (command->kind) {
    case GPURUN_COMMAND_LAUNCH:
        return check_launch(dev, command, why);
    case GPURUN_COMMAND_COPY:
        return check_copy(dev, command->source, command->target, why);
    case GPURUN_COMMAND_UPLOAD:
        return check_device_span(dev, command->target, why);
    case GPURUN_COMMAND_DOWNLOAD:
        return check_device_span(dev, command->source, why);
    case GPURUN_COMMAND_FILL:
        if (command->target.offset % 4 || command->target.bytes % 4)
            return fault_fail(why, "invalid", "a fill is not in whole words");
        return check_device_span(dev, command->target, why);
    default:
        return check_args(dev, command, why);
    }
}

bool device_check_commands(const device *dev, const command_list *commands, fault *why)
{
    if (commands->count == 0 || commands->count > UINT32_MAX)
        return fault_fail(why, "invalid", "a batch has %zu commands", commands->count);
    for (size_t i = 0; i < commands->count; i++)
        if (!check_command(dev, &commands->items[i], why))
            return false;
    return true;
}
