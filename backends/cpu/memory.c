#include "cpu/cpu.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

/* Large mappings ask for huge pages, as NumPy's arrays do: TLB misses would slow the baseline. */
static gpurun_status map(size_t bytes, cpu_mapping *mapping, gpurun_error *error)
{
    size_t slack = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    char *base =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return plugin_fail(error, GPURUN_OUT_OF_MEMORY, "mmap of %zu bytes: %s", bytes,
                           strerror(errno));
    *mapping = (cpu_mapping){.base = base, .length = bytes + slack, .bytes = base};
    if (slack) {
        mapping->bytes += -(uintptr_t)base % HUGE_PAGE_BYTES;
        madvise(mapping->bytes, bytes, MADV_HUGEPAGE);
    }
    return GPURUN_OK;
}

void cpu_unmap(cpu_mapping *mapping)
{
    if (mapping->base)
        munmap(mapping->base, mapping->length);
    *mapping = (cpu_mapping){0};
}

gpurun_status cpu_alloc(gpurun_device *device, const gpurun_buffer_desc *desc,
                        gpurun_buffer **buffer, void **host, gpurun_error *error)
{
    if (!device || !buffer)
        return plugin_null_handle(error);
    gpurun_status status = plugin_check_buffer(desc, error);
    if (status)
        return status;
    /* Linux promises more than it has, and kills whoever touches it. */
    if (desc->bytes > device->free_bytes)
        return plugin_fail(error, GPURUN_OUT_OF_MEMORY,
                           "%" PRIu64 " bytes are asked for and %" PRIu64 " are left", desc->bytes,
                           device->free_bytes);
    gpurun_buffer *made = malloc(sizeof *made);
    if (!made)
        return plugin_no_host_memory(error);
    status = map(desc->bytes, &made->mapping, error);
    if (status) {
        free(made);
        return status;
    }
    made->bytes = desc->bytes;
    device->free_bytes -= desc->bytes;
    *buffer = made;
    if (host)
        *host = desc->memory == GPURUN_MEMORY_DEVICE ? NULL : made->mapping.bytes;
    return GPURUN_OK;
}

void cpu_free(gpurun_device *device, gpurun_buffer *buffer)
{
    if (!device || !buffer)
        return;
    device->free_bytes += buffer->bytes;
    cpu_unmap(&buffer->mapping);
    free(buffer);
}

gpurun_status cpu_upload(gpurun_device *device, const gpurun_span *target, const void *host,
                         gpurun_error *error)
{
    if (!device || !target || !target->buffer || !host)
        return plugin_null_handle(error);
    memmove(cpu_span_bytes(target), host, target->bytes);
    return GPURUN_OK;
}

gpurun_status cpu_download(gpurun_device *device, const gpurun_span *source, void *host,
                           gpurun_error *error)
{
    if (!device || !source || !source->buffer || !host)
        return plugin_null_handle(error);
    memmove(host, cpu_span_bytes(source), source->bytes);
    return GPURUN_OK;
}

gpurun_status cpu_reserve_shared(gpurun_device *device, size_t bytes, gpurun_error *error)
{
    if (bytes <= device->shared_stride)
        return GPURUN_OK;
    size_t stride = (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    size_t total = stride * device->threads;
    /* Whole huge pages are contiguous, so a block that is sized for the L2 cache does fit it. */
    total = (total + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    cpu_mapping larger;
    gpurun_status status = map(total, &larger, error);
    if (status)
        return status;
    cpu_unmap(&device->shared);
    device->shared = larger;
    device->shared_stride = stride;
    return GPURUN_OK;
}
