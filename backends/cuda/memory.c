/* Buffers, and views of them. Addresses are unified, so one call copies in any direction. */
#include "objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cu_result allocate(const gpurun_buffer_desc *desc, gpurun_buffer *buffer)
{
    if (desc->memory == GPURUN_MEMORY_DEVICE)
        return cu.alloc(&buffer->address, desc->bytes);
    /* Shared memory is mapped, not managed: managed pages would move to the GPU behind the clock.
     */
    const bool shared = desc->memory == GPURUN_MEMORY_SHARED;
    cu_result result = cu.host_alloc(&buffer->host, desc->bytes, shared ? CU_HOST_ALLOC_MAPPED : 0);
    buffer->address = (uintptr_t)buffer->host;
    if (result == CU_SUCCESS && shared) {
        result = cu.host_address(&buffer->address, buffer->host, 0);
        if (result != CU_SUCCESS)
            cu.host_free(buffer->host);
    }
    return result;
}

gpurun_status cuda_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                         gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    if (!cuda_enter(device) || !buffer)
        return plugin_null_handle(error);
    const gpurun_status status = plugin_check_buffer(desc, error);
    if (status != GPURUN_OK)
        return status;
    gpurun_buffer *made = calloc(1, sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    const cu_result result = allocate(desc, made);
    if (result != CU_SUCCESS) {
        char doing[64];
        free(made);
        snprintf(doing, sizeof doing, "can't allocate %" PRIu64 " bytes", desc->bytes);
        /* The driver calls an absurd size an invalid value. */
        const gpurun_status failure = driver_failure(result, doing, error);
        return result == CU_ERROR_INVALID_VALUE && desc->bytes ? GPURUN_OUT_OF_MEMORY : failure;
    }
    *buffer = made;
    if (host)
        *host = made->host;
    return GPURUN_OK;
}

void cuda_free(gpurun_device *device, gpurun_buffer *buffer)
{
    if (!buffer || !cuda_enter(device))
        return;
    if (buffer->host)
        cu.host_free(buffer->host);
    else
        cu.free(buffer->address);
    free(buffer);
}

static cu_result copy_and_wait(gpurun_device *device, cu_address target, cu_address source,
                               uint64_t bytes)
{
    cu_stream *stream = device->lanes[0].stream;
    const cu_result result = cu.copy(target, source, bytes, stream);
    return result ? result : cu.stream_synchronize(stream);
}

gpurun_status cuda_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                          gpurun_error *error)
{
    if (!cuda_enter(device) || !target || !target->buffer || !host)
        return plugin_null_handle(error);
    return driver_check(copy_and_wait(device, span_address(target), (uintptr_t)host, target->bytes),
                        "can't upload", error);
}

gpurun_status cuda_download(gpurun_device *device, const gpurun_span *source, void *host,
                            gpurun_error *error)
{
    if (!cuda_enter(device) || !source || !source->buffer || !host)
        return plugin_null_handle(error);
    return driver_check(copy_and_wait(device, (uintptr_t)host, span_address(source), source->bytes),
                        "can't download", error);
}

static gpurun_status encode_tensor_map(gpurun_device *device, const gpurun_tensor_map_desc *desc,
                                       void *map, gpurun_error *error)
{
    static const uint32_t swizzles[] = {0, 32, 64, 128}; /* in the driver's order */
    static const int types[] = {[1] = CU_TENSOR_BYTE, [2] = CU_TENSOR_F16, [4] = CU_TENSOR_F32};
    if (!cuda_enter(device) || !desc || !desc->span.buffer || !map)
        return plugin_null_handle(error);
    const uint32_t bytes = desc->element_bytes;
    size_t swizzle = 0;
    while (swizzle < COUNT_OF(swizzles) && swizzles[swizzle] != desc->swizzle_bytes)
        swizzle++;
    if (swizzle == COUNT_OF(swizzles) || (bytes != 1 && bytes != 2 && bytes != 4))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "no tensor map has %u-byte elements and a %u-byte swizzle",
                           desc->element_bytes, desc->swizzle_bytes);
    const cu_address address = span_address(&desc->span);
    if (address % 16 || desc->row_bytes % 16)
        return plugin_fail(error, GPURUN_INVALID,
                           "each row of a tensor map must start at a multiple of 16 bytes");

    _Alignas(128) unsigned char encoded[GPURUN_TENSOR_MAP_BYTES];
    const uint64_t extents[] = {desc->columns, desc->rows};
    const uint32_t box[] = {desc->box_columns, desc->box_rows};
    const uint32_t steps[] = {1, 1};
    const cu_result result =
        cu.tensor_map_encode(encoded, types[bytes], 2, address, extents, &desc->row_bytes, box,
                             steps, 0, (int)swizzle, CU_TENSOR_L2_256_BYTES, 0);
    if (result == CU_SUCCESS)
        memcpy(map, encoded, sizeof encoded);
    const gpurun_status status = driver_check(result, "can't make the tensor map", error);
    return result == CU_ERROR_INVALID_VALUE ? GPURUN_INVALID : status;
}

const gpurun_tensor_maps cuda_tensor_maps = {sizeof cuda_tensor_maps, encode_tensor_map};
