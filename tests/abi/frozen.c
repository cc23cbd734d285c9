/* A small plugin as someone would have written it against the first header: native kernels on one
 * thread, and nothing optional. Later hosts must go on running it. */
#include <gpurun/backend.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

enum { MAX_ARGS = 16, ALIGNMENT = 64 };

struct gpurun_kernel {
    gpurun_native_kernel native;
};

struct gpurun_batch {
    gpurun_batch_desc desc;
};

static gpurun_status refuse(gpurun_error *error, gpurun_status status, const char *text)
{
    snprintf(error->text, error->capacity, "%s", text);
    return status;
}

static gpurun_status made(const void *thing, gpurun_error *error)
{
    return thing ? GPURUN_OK : refuse(error, GPURUN_OUT_OF_MEMORY, "out of memory");
}

static gpurun_status enumerate(const gpurun_device_list *list, UNUSED gpurun_error *error)
{
    static const gpurun_pair facts[] = {
        {"name", "one thread"},
        {"driver", "none"},
        {"kind", "cpu"},
        {"formats", "native"},
        {"modes", "direct"},
        {"memories", "device"},
        {"wait.spin", "none"},
        {"binding_alignment", "64"},
        {"unified_memory", "1"},
        {"compute_units", "1"},
        {"max_dynamic_shared_bytes", "0"},
    };
    const gpurun_properties *out = list->add(list->context);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        out->set(out->context, facts[i].name, facts[i].value);
    return GPURUN_OK;
}

static gpurun_status open_device(const gpurun_device_desc *desc,
                                 UNUSED const gpurun_properties *changes, gpurun_device **device,
                                 gpurun_error *error)
{
    if (desc->flags)
        return refuse(error, GPURUN_UNSUPPORTED, "only plain devices");
    return made(*device = malloc(1), error);
}

static void close_device(gpurun_device *device)
{
    free(device);
}

static gpurun_status alloc(UNUSED gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    if (desc->flags || desc->memory != GPURUN_MEMORY_DEVICE)
        return refuse(error, GPURUN_UNSUPPORTED, "only plain buffers");
    *host = NULL;
    *buffer = aligned_alloc(ALIGNMENT, (desc->bytes / ALIGNMENT + 1) * ALIGNMENT);
    return made(*buffer, error);
}

static void free_buffer(UNUSED gpurun_device *device, gpurun_buffer *buffer)
{
    free(buffer);
}

static char *bytes_of(const gpurun_span *span)
{
    return (char *)span->buffer + span->offset;
}

static gpurun_status upload(UNUSED gpurun_device *device, const gpurun_span *target,
                            const void *host, UNUSED gpurun_error *error)
{
    memcpy(bytes_of(target), host, target->bytes);
    return GPURUN_OK;
}

static gpurun_status download(UNUSED gpurun_device *device, const gpurun_span *source, void *host,
                              UNUSED gpurun_error *error)
{
    memcpy(host, bytes_of(source), source->bytes);
    return GPURUN_OK;
}

static gpurun_status kernel_create(UNUSED gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **kernel, gpurun_error *error)
{
    if (desc->flags || strcmp(desc->format, "native") != 0 || desc->arg_count > MAX_ARGS)
        return refuse(error, GPURUN_UNSUPPORTED, "only small native kernels");
    *kernel = malloc(sizeof **kernel);
    if (*kernel)
        (*kernel)->native = *(const gpurun_native_kernel *)desc->code;
    return made(*kernel, error);
}

static gpurun_status kernel_info(UNUSED gpurun_device *device, UNUSED gpurun_kernel *kernel,
                                 UNUSED gpurun_kernel_info *info, UNUSED gpurun_error *error)
{
    return GPURUN_OK;
}

static void kernel_destroy(UNUSED gpurun_device *device, gpurun_kernel *kernel)
{
    free(kernel);
}

static gpurun_status batch_create(UNUSED gpurun_device *device, const gpurun_batch_desc *desc,
                                  gpurun_batch **batch, gpurun_error *error)
{
    if (desc->flags || desc->mode != GPURUN_MODE_DIRECT)
        return refuse(error, GPURUN_UNSUPPORTED, "only plain batches");
    for (uint32_t i = 0; i < desc->command_count; i++) {
        const gpurun_command *command = gpurun_command_at(desc->commands, i);
        if (command->flags || command->kind > GPURUN_COMMAND_FILL)
            return refuse(error, GPURUN_UNSUPPORTED, "only plain commands");
    }
    *batch = malloc(sizeof **batch);
    if (*batch)
        (*batch)->desc = *desc;
    return made(*batch, error);
}

static void batch_destroy(UNUSED gpurun_device *device, gpurun_batch *batch)
{
    free(batch);
}

static void launch(const gpurun_command *command)
{
    void *args[MAX_ARGS];
    for (uint32_t i = 0; i < command->arg_count; i++) {
        const gpurun_arg *arg = &command->args[i];
        args[i] = arg->kind == GPURUN_ARG_BUFFER ? bytes_of(&arg->span) : (void *)arg->value;
    }
    const uint32_t *groups = command->groups;
    command->kernel->native.run(&(gpurun_native_range){
        .size = sizeof(gpurun_native_range),
        .groups = {groups[0], groups[1], groups[2]},
        .count = (uint64_t)groups[0] * groups[1] * groups[2],
        .args = args,
    });
}

static void run(const gpurun_command *command)
{
    const gpurun_span *from = &command->source;
    const gpurun_span *to = &command->target;
    if (command->kind == GPURUN_COMMAND_LAUNCH)
        launch(command);
    else if (command->kind == GPURUN_COMMAND_COPY)
        memcpy(bytes_of(to), bytes_of(from), to->bytes);
    else if (command->kind == GPURUN_COMMAND_UPLOAD)
        memcpy(bytes_of(to), command->host, to->bytes);
    else if (command->kind == GPURUN_COMMAND_DOWNLOAD)
        memcpy(command->host, bytes_of(from), from->bytes);
    else
        for (uint64_t at = 0; at < to->bytes; at += sizeof command->pattern)
            memcpy(bytes_of(to) + at, &command->pattern, sizeof command->pattern);
}

static gpurun_status dispatch(UNUSED gpurun_device *device, gpurun_batch *batch,
                              UNUSED uint32_t wait, UNUSED gpurun_error *error)
{
    for (uint32_t pass = 0; pass < batch->desc.repeat; pass++)
        for (uint32_t i = 0; i < batch->desc.command_count; i++)
            run(gpurun_command_at(batch->desc.commands, i));
    return GPURUN_OK;
}

static gpurun_status sync_device(UNUSED gpurun_device *device, UNUSED uint32_t wait,
                                 UNUSED gpurun_error *error)
{
    return GPURUN_OK;
}

static gpurun_status timestamps(UNUSED gpurun_device *device, UNUSED gpurun_batch *batch,
                                UNUSED gpurun_interval *interval, gpurun_error *error)
{
    return refuse(error, GPURUN_INVALID, "no batch is timed");
}

const gpurun_backend *gpurun_backend_v1(UNUSED const gpurun_host *host)
{
    static const gpurun_backend table = {
        .size = sizeof table,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "frozen",
        .version = "1",
        .enumerate = enumerate,
        .open = open_device,
        .close = close_device,
        .alloc = alloc,
        .free = free_buffer,
        .upload = upload,
        .download = download,
        .kernel_create = kernel_create,
        .kernel_info = kernel_info,
        .kernel_destroy = kernel_destroy,
        .batch_create = batch_create,
        .batch_destroy = batch_destroy,
        .dispatch = dispatch,
        .sync = sync_device,
        .timestamps = timestamps,
    };
    return &table;
}
