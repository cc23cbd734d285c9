#include "webgpu/objects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One launch of bytes.wgsl covers a piece: 32,768 groups, within what every device allows. */
enum { BYTES_GROUP = 128, FILL_PIECE = 16 << 20, COPY_PIECE = 1 << 20 };

extern const char webgpu_bytes_kernel[];

typedef struct bytes_job {
    uint32_t first, end, pattern, copies, skip;
} bytes_job;

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static gpurun_span part(gpurun_span span, uint64_t offset, uint64_t bytes)
{
    return (gpurun_span){span.buffer, span.offset + offset, bytes};
}

static gpurun_span covering_words(gpurun_span span)
{
    return (gpurun_span){span.buffer, span.offset / 4 * 4,
                         round_up(span.offset % 4 + span.bytes, 4)};
}

/* ---- Buffers ---- */

WGPUBuffer memory_create(gpurun_device *device, WGPUBufferUsage usage, uint64_t bytes)
{
    return wgpuDeviceCreateBuffer(device->handle,
                                  &(WGPUBufferDescriptor){.usage = usage, .size = bytes});
}

gpurun_status webgpu_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                           gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_buffer(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    if (desc->memory != GPURUN_MEMORY_DEVICE)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "WebGPU can't use a buffer while the host has it mapped");
    if (desc->bytes > device->limits.maxBufferSize / 4 * 4)
        return plugin_fail(error, GPURUN_OUT_OF_MEMORY, "a buffer may have %" PRIu64 " bytes",
                           device->limits.maxBufferSize);
    gpurun_buffer *made = malloc(sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    made->handle = memory_create(device,
                                 WGPUBufferUsage_Storage | WGPUBufferUsage_Uniform |
                                     WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst,
                                 round_up(desc->bytes, 4));
    status = webgpu_take_error(device, error);
    if (status) {
        webgpu_free(device, made);
        return status;
    }
    *buffer = made;
    *host = NULL;
    return GPURUN_OK;
}

void webgpu_free(__attribute__((unused)) gpurun_device *device, gpurun_buffer *buffer)
{
    if (buffer)
        wgpuBufferRelease(buffer->handle);
    free(buffer);
}

/* ---- Encoding ---- */

static void run_bytes_kernel(gpurun_device *device, gpurun_span target, bytes_job job)
{
    job.first = (uint32_t)(target.offset % device->limits.minStorageBufferOffsetAlignment);
    job.end = job.first + (uint32_t)target.bytes;
    const WGPUBindGroupEntry entries[] = {
        {.binding = 0, .buffer = device->scratch, .size = WGPU_WHOLE_SIZE},
        {.binding = 1,
         .buffer = target.buffer->handle,
         .offset = target.offset - job.first,
         .size = round_up(job.end, 4)},
    };
    WGPUBindGroup group = wgpuDeviceCreateBindGroup(
        device->handle, &(WGPUBindGroupDescriptor){.layout = device->bytes_kernel->layouts[0],
                                                   .entryCount = COUNT_OF(entries),
                                                   .entries = entries});
    const uint64_t threads = round_up(covering_words(target).bytes / 4, BYTES_GROUP);
    queue_launch(device, device->bytes_kernel, &group, &job,
                 (const uint32_t[]){(uint32_t)(threads / BYTES_GROUP), 1, 1});
    wgpuBindGroupRelease(group);
}

static void copy_words(gpurun_device *device, gpurun_span source, WGPUBuffer target,
                       uint64_t offset)
{
    wgpuCommandEncoderCopyBufferToBuffer(queue_encoder(device), source.buffer->handle,
                                         source.offset, target, offset, source.bytes);
}

static void copy_through_scratch(gpurun_device *device, gpurun_span source, gpurun_span target)
{
    for (uint64_t done = 0; done < source.bytes; done += COPY_PIECE) {
        const gpurun_span piece = part(source, done, least(COPY_PIECE, source.bytes - done));
        copy_words(device, covering_words(piece), device->scratch, 0);
        run_bytes_kernel(device, part(target, done, piece.bytes),
                         (bytes_job){.copies = 1, .skip = (uint32_t)(piece.offset % 4)});
    }
}

/* The bytes before a span's first whole word, and those of its whole words. */
static void split(gpurun_span span, uint64_t *head, uint64_t *body)
{
    *head = least(round_up(span.offset, 4) - span.offset, span.bytes);
    *body = (span.bytes - *head) / 4 * 4;
}

static void copy(gpurun_device *device, gpurun_span source, gpurun_span target)
{
    uint64_t head = 0, body = 0;
    if (source.offset % 4 == target.offset % 4 && source.buffer != target.buffer)
        split(target, &head, &body);
    if (body)
        copy_words(device, part(source, head, body), target.buffer->handle, target.offset + head);
    const uint64_t tail = target.bytes - head - body;
    copy_through_scratch(device, part(source, 0, head), part(target, 0, head));
    copy_through_scratch(device, part(source, head + body, tail), part(target, head + body, tail));
}

static void fill(gpurun_device *device, gpurun_span target, uint32_t pattern)
{
    if (!pattern)
        wgpuCommandEncoderClearBuffer(queue_encoder(device), target.buffer->handle, target.offset,
                                      target.bytes);
    for (uint64_t done = 0; pattern && done < target.bytes; done += FILL_PIECE)
        run_bytes_kernel(device, part(target, done, least(FILL_PIECE, target.bytes - done)),
                         (bytes_job){.pattern = pattern});
}

static void write_within_word(gpurun_device *device, gpurun_span target, const char *host)
{
    if (!target.bytes)
        return;
    bytes_job job = {0};
    memcpy((char *)&job.pattern + target.offset % 4, host, target.bytes);
    run_bytes_kernel(device, target, job);
}

static void upload(gpurun_device *device, gpurun_span target, const char *host, uint32_t wait)
{
    for (const readback *back = device->readbacks; back; back = back->next) {
        const char *start = back->host;
        if (start < host + target.bytes && host < start + back->source.bytes) {
            queue_finish(device, wait);
            break;
        }
    }
    uint64_t head, body;
    split(target, &head, &body);
    if (body) {
        /* A write goes ahead of all that has not been submitted. */
        queue_submit(device);
        wgpuQueueWriteBuffer(device->queue, target.buffer->handle, target.offset + head,
                             host + head, body);
        /* And it starts only with a submission. */
        queue_encoder(device);
    }
    write_within_word(device, part(target, 0, head), host);
    write_within_word(device, part(target, head + body, target.bytes - head - body),
                      host + head + body);
}

static void download(gpurun_device *device, readback *back, uint32_t wait)
{
    readback **last = &device->readbacks;
    while (*last && *last != back)
        last = &(*last)->next;
    /* A repeat must reach the host as well. */
    if (*last) {
        queue_finish(device, wait);
        last = &device->readbacks;
    }
    copy_words(device, covering_words(back->source), back->staging, 0);
    back->next = NULL;
    *last = back;
}

void memory_encode(gpurun_device *device, const gpurun_command *command, readback *back,
                   uint32_t wait)
{
    if (command->kind == GPURUN_COMMAND_COPY)
        copy(device, command->source, command->target);
    else if (command->kind == GPURUN_COMMAND_UPLOAD)
        upload(device, command->target, command->host, wait);
    else if (command->kind == GPURUN_COMMAND_DOWNLOAD)
        download(device, back, wait);
    else
        fill(device, command->target, command->pattern);
}

/* ---- Preparing ---- */

static bool needs_kernel(const gpurun_command *command)
{
    const bool odd = (command->target.offset | command->target.bytes) % 4;
    if (command->kind == GPURUN_COMMAND_COPY)
        return odd || command->source.offset % 4 ||
               command->source.buffer == command->target.buffer;
    return command->kind == GPURUN_COMMAND_FILL ? command->pattern != 0 : odd;
}

gpurun_status memory_prepare(gpurun_device *device, const gpurun_command *command, readback *back,
                             gpurun_error *error)
{
    if (command->kind == GPURUN_COMMAND_DOWNLOAD) {
        *back = (readback){memory_create(device, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                                         covering_words(command->source).bytes),
                           command->source, command->host, NULL};
        return webgpu_take_error(device, error);
    }
    if (device->bytes_kernel || !needs_kernel(command))
        return GPURUN_OK;
    if (!device->scratch)
        device->scratch = memory_create(device, WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst,
                                        COPY_PIECE + 4);
    const gpurun_arg buffer = {.kind = GPURUN_ARG_BUFFER};
    const gpurun_arg word = {.kind = GPURUN_ARG_VALUE, .bytes = sizeof(uint32_t)};
    const gpurun_arg args[] = {buffer, buffer, word, word, word, word, word};
    const gpurun_kernel_desc desc = {.size = sizeof desc,
                                     .format = "wgsl",
                                     .code = webgpu_bytes_kernel,
                                     .entry = "main",
                                     .source_name = "bytes.wgsl",
                                     .arg_count = COUNT_OF(args),
                                     .args = args,
                                     .group = {BYTES_GROUP, 1, 1}};
    return webgpu_kernel_create(device, &desc, &device->bytes_kernel, error);
}

static gpurun_status transfer(gpurun_device *device, gpurun_command command, gpurun_error *error)
{
    if (!device || !command.host || !(command.source.buffer || command.target.buffer))
        return plugin_null_handle(error);
    readback back = {0};
    gpurun_status status = memory_prepare(device, &command, &back, error);
    if (!status) {
        memory_encode(device, &command, &back, GPURUN_WAIT_SPIN);
        status = webgpu_sync(device, GPURUN_WAIT_SPIN, error);
    }
    RELEASE(Buffer, back.staging);
    return status;
}

gpurun_status webgpu_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                            gpurun_error *error)
{
    if (!target)
        return plugin_null_handle(error);
    return transfer(
        device,
        (gpurun_command){.kind = GPURUN_COMMAND_UPLOAD, .target = *target, .host = (void *)host},
        error);
}

gpurun_status webgpu_download(gpurun_device *device, const gpurun_span *source, void *host,
                              gpurun_error *error)
{
    if (!source)
        return plugin_null_handle(error);
    return transfer(
        device, (gpurun_command){.kind = GPURUN_COMMAND_DOWNLOAD, .source = *source, .host = host},
        error);
}
