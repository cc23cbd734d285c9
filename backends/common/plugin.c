#include "common/plugin.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void plugin_explain(gpurun_error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, error->capacity, format, args);
    va_end(args);
}

void plugin_set(const gpurun_properties *properties, const char *key, const char *format, ...)
{
    char value[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(value, sizeof value, format, args);
    va_end(args);
    properties->set(properties->context, key, value);
}

void plugin_set_number(const gpurun_properties *properties, const char *key, uint64_t value)
{
    plugin_set(properties, key, "%" PRIu64, value);
}

void plugin_set_uuid(const gpurun_properties *properties, const uint8_t uuid[16])
{
    plugin_set(properties, "uuid",
               "%02x%02x%02x%02x-%02x%02x-%02x%02x-%02x%02x-%02x%02x%02x%02x%02x%02x", uuid[0],
               uuid[1], uuid[2], uuid[3], uuid[4], uuid[5], uuid[6], uuid[7], uuid[8], uuid[9],
               uuid[10], uuid[11], uuid[12], uuid[13], uuid[14], uuid[15]);
}

const char *plugin_bind(void *library, const plugin_symbol *symbols, size_t count)
{
    const char *missing = NULL;
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
        if (!address && !missing)
            missing = symbols[i].name;
    }
    return missing;
}

static gpurun_status unknown(const char *what, uint32_t value, gpurun_error *error)
{
    return plugin_fail(error, GPURUN_UNSUPPORTED, "unknown %s 0x%" PRIx32, what, value);
}

gpurun_status plugin_check_device(const gpurun_device_desc *desc, gpurun_error *error)
{
    if (!desc)
        return plugin_null_handle(error);
    return desc->flags ? unknown("device flags", desc->flags, error) : GPURUN_OK;
}

gpurun_status plugin_check_buffer(const gpurun_buffer_desc *desc, gpurun_error *error)
{
    if (!desc)
        return plugin_null_handle(error);
    if (desc->memory > GPURUN_MEMORY_SHARED)
        return unknown("kind of memory", desc->memory, error);
    return desc->flags ? unknown("buffer flags", desc->flags, error) : GPURUN_OK;
}

gpurun_status plugin_check_kernel(const gpurun_kernel_desc *desc, gpurun_error *error)
{
    return plugin_check_kernel_with(desc, 0, error);
}

gpurun_status plugin_check_kernel_with(const gpurun_kernel_desc *desc, uint32_t known_flags,
                                       gpurun_error *error)
{
    if (!desc || !desc->format || !desc->code || !desc->entry)
        return plugin_null_handle(error);
    for (uint32_t i = 0; i < desc->arg_count; i++)
        if (desc->args[i].kind > GPURUN_ARG_LOCAL)
            return unknown("kind of argument", desc->args[i].kind, error);
    return desc->flags & ~known_flags ? unknown("kernel flags", desc->flags, error) : GPURUN_OK;
}

static bool has_handles(const gpurun_command *command)
{
    for (uint32_t i = 0; i < command->arg_count; i++)
        if (command->args[i].kind == GPURUN_ARG_BUFFER && !command->args[i].span.buffer)
            return false;
    switch (command->kind) {
    case GPURUN_COMMAND_LAUNCH:
        return command->kernel;
    case GPURUN_COMMAND_COPY:
        return command->source.buffer && command->target.buffer;
    case GPURUN_COMMAND_UPLOAD:
        return command->host && command->target.buffer;
    case GPURUN_COMMAND_DOWNLOAD:
        return command->host && command->source.buffer;
    case GPURUN_COMMAND_FILL:
        return command->target.buffer;
    default:
        return command->call;
    }
}

gpurun_status plugin_check_batch(const gpurun_batch_desc *desc, gpurun_error *error)
{
    const uint32_t known = GPURUN_BATCH_INDEPENDENT | GPURUN_BATCH_TIMED | GPURUN_BATCH_GATED;
    if (!desc || !desc->commands)
        return plugin_null_handle(error);
    if (desc->flags & ~known)
        return unknown("batch flags", desc->flags & ~known, error);
    if (desc->mode > GPURUN_MODE_REPLAY)
        return unknown("mode", desc->mode, error);
    for (uint32_t i = 0; i < desc->command_count; i++) {
        const gpurun_command *command = gpurun_command_at(desc->commands, i);
        if (command->kind > GPURUN_COMMAND_CALL)
            return unknown("kind of command", command->kind, error);
        if (command->flags)
            return unknown("command flags", command->flags, error);
        if (!has_handles(command))
            return plugin_null_handle(error);
    }
    return GPURUN_OK;
}

gpurun_status plugin_check_wait(uint32_t wait, gpurun_error *error)
{
    return wait > GPURUN_WAIT_BLOCK ? unknown("way of waiting", wait, error) : GPURUN_OK;
}
