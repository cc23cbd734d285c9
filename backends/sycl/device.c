#include "sycl/objects.h"

#include <dpctl_service.h>
#include <dpctl_sycl_device_manager.h>
#include <dpctl_sycl_usm_interface.h>
#include <dpctl_utils.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 64 };

static const gpurun_host *services;
static struct {
    DPCTLSyclDeviceRef handle;
    uint32_t twin_index;
} found[MAX_DEVICES];
static uint32_t found_count;

/* ---- Devices ---- */

static bool has_twin(DPCTLSyclDeviceRef handle, uint32_t *index)
{
    const char *name = DPCTLDevice_GetName(handle);
    const char *driver = DPCTLDevice_GetDriverVersion(handle);
    const bool claimed = name && driver && twin_claim(name, driver, index);
    DPCTLCString_Delete(name);
    DPCTLCString_Delete(driver);
    return claimed;
}

/* dpctl builds source only for SYCL's OpenCL devices, and has no buffers, only USM. */
static gpurun_status find_devices(gpurun_error *error)
{
    /* The runtime's own .icd file holds a placeholder. The system's drivers are listed too. */
    setenv("OCL_ICD_FILENAMES", CPU_RUNTIME, 0);
    DPCTLDeviceVectorRef all = DPCTLDeviceMgr_GetDevices(DPCTL_OPENCL | DPCTL_CPU | DPCTL_GPU);
    const gpurun_status status = twin_load(services, error);
    for (size_t i = 0; !status && i < DPCTLDeviceVector_Size(all) && found_count < MAX_DEVICES;
         i++) {
        DPCTLSyclDeviceRef handle = DPCTLDeviceVector_GetAt(all, i);
        if (DPCTLDevice_HasAspect(handle, usm_device_allocations) &&
            has_twin(handle, &found[found_count].twin_index))
            found[found_count++].handle = handle;
        else
            DPCTLDevice_Delete(handle);
    }
    DPCTLDeviceVector_Delete(all);
    if (!status && !found_count)
        return plugin_fail(error, GPURUN_UNAVAILABLE,
                           "no OpenCL device has unified shared memory: install intel-opencl-icd "
                           "for an Intel GPU, or unset OCL_ICD_FILENAMES for the CPU's runtime");
    return status;
}

static void describe(DPCTLSyclDeviceRef handle, const gpurun_properties *out)
{
    const char *runtime = DPCTLService_GetDPCPPVersion();
    const char *driver = DPCTLDevice_GetDriverVersion(handle);
    plugin_set(out, "driver", "DPC++ %s on OpenCL %s", runtime, driver);
    DPCTLCString_Delete(runtime);
    DPCTLCString_Delete(driver);
    plugin_set(out, "formats", "portable portable:2 opencl-c");
    plugin_set(out, "modes", "direct");
    plugin_set(out, "memories", "device%s%s",
               DPCTLDevice_HasAspect(handle, usm_host_allocations) ? " pinned" : "",
               DPCTLDevice_HasAspect(handle, usm_shared_allocations) ? " shared" : "");
    plugin_set(out, "wait.spin", "queue::wait");
    if (DPCTLDevice_HasAspect(handle, queue_profiling)) {
        plugin_set(out, "timer_sources", "command marker");
        plugin_set_number(out, "timer_resolution_ns",
                          DPCTLDevice_GetProfilingTimerResolution(handle));
    }
}

static gpurun_status enumerate(const gpurun_device_list *list, gpurun_error *error)
{
    if (!list)
        return plugin_null_handle(error);
    const gpurun_status status = found_count ? GPURUN_OK : find_devices(error);
    for (uint32_t i = 0; i < found_count; i++) {
        const gpurun_properties *out = list->add(list->context);
        twin_describe(found[i].twin_index, out);
        describe(found[i].handle, out);
    }
    return status;
}

static void close_device(gpurun_device *device)
{
    if (!device)
        return;
    work_close(device);
    twin_close(device);
    DPCTLContext_Delete(device->context);
    free(device);
}

static gpurun_status open_device(const gpurun_device_desc *desc,
                                 __attribute__((unused)) const gpurun_properties *changes,
                                 gpurun_device **opened, gpurun_error *error)
{
    gpurun_status status = plugin_check_device(desc, error);
    if (status)
        return status;
    if (desc->option_count)
        return plugin_fail(error, GPURUN_INVALID, "unknown option '%s': sycl has none",
                           desc->options[0].name);
    if (desc->index >= found_count)
        return plugin_fail(error, GPURUN_INVALID, "there is no device %u", desc->index);
    gpurun_device *device = calloc(1, sizeof *device);
    if (!device)
        return plugin_no_host_memory(error);
    device->handle = found[desc->index].handle;
    device->twin_index = found[desc->index].twin_index;
    device->max_buffer_bytes = DPCTLDevice_GetMaxMemAllocSize(device->handle);
    device->has_timer = DPCTLDevice_HasAspect(device->handle, queue_profiling);
    device->context = DPCTLContext_Create(device->handle, NULL, 0);
    status =
        device->context ? work_make_queue(device, 0, error) : sycl_fail(error, "make a context");
    if (status)
        close_device(device);
    else
        *opened = device;
    return status;
}

/* ---- Memory ---- */

static gpurun_status allocate(gpurun_device *device, const gpurun_buffer_desc *desc,
                              gpurun_buffer **buffer, void **address, gpurun_error *error)
{
    static const struct {
        DPCTLSyclAspectType aspect;
        DPCTLSyclUSMRef (*allocate)(size_t, DPCTLSyclQueueRef);
    } kinds[] = {
        [GPURUN_MEMORY_DEVICE] = {usm_device_allocations, DPCTLmalloc_device},
        [GPURUN_MEMORY_PINNED] = {usm_host_allocations, DPCTLmalloc_host},
        [GPURUN_MEMORY_SHARED] = {usm_shared_allocations, DPCTLmalloc_shared},
    };
    const gpurun_status status =
        device ? plugin_check_buffer(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    gpurun_buffer *made = calloc(1, sizeof *made);
    if (made && desc->bytes <= device->max_buffer_bytes)
        made->address = (char *)kinds[desc->memory].allocate(desc->bytes, device->queues[0]);
    if (!made || !made->address) {
        free(made);
        return DPCTLDevice_HasAspect(device->handle, kinds[desc->memory].aspect)
                   ? plugin_fail(error, GPURUN_OUT_OF_MEMORY,
                                 "SYCL could not allocate %" PRIu64 " bytes", desc->bytes)
                   : plugin_fail(error, GPURUN_UNSUPPORTED, "the device has no such memory");
    }
    *buffer = made;
    *address = desc->memory == GPURUN_MEMORY_DEVICE ? NULL : made->address;
    return GPURUN_OK;
}

static void release(gpurun_device *device, gpurun_buffer *buffer)
{
    if (device && buffer)
        DPCTLfree_with_context((DPCTLSyclUSMRef)buffer->address, device->context);
    free(buffer);
}

static gpurun_status copy_now(gpurun_device *device, void *target, const void *source, size_t bytes,
                              gpurun_error *error)
{
    DPCTLSyclEventRef event = DPCTLQueue_Memcpy(device->queues[0], target, source, bytes);
    if (!event)
        return sycl_fail(error, "copy");
    DPCTLEvent_Delete(event);
    device->busy = device->queues[0];
    return sycl_sync(device, GPURUN_WAIT_SPIN, error);
}

static gpurun_status upload(gpurun_device *device, const gpurun_span *target, const void *source,
                            gpurun_error *error)
{
    if (!device || !target || !target->buffer || !source)
        return plugin_null_handle(error);
    return copy_now(device, target->buffer->address + target->offset, source, target->bytes, error);
}

static gpurun_status download(gpurun_device *device, const gpurun_span *source, void *target,
                              gpurun_error *error)
{
    if (!device || !source || !source->buffer || !target)
        return plugin_null_handle(error);
    return copy_now(device, target, source->buffer->address + source->offset, source->bytes, error);
}

/* ---- The table ---- */

static const void *extension(gpurun_device *device, const char *name)
{
    const bool regions =
        device && device->has_timer && name && strcmp(name, GPURUN_EXT_REGIONS) == 0;
    return regions ? &sycl_regions : NULL;
}

const gpurun_backend *gpurun_backend_v1(const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = "sycl",
        .version = GPURUN_VERSION,
        .enumerate = enumerate,
        .open = open_device,
        .close = close_device,
        .alloc = allocate,
        .free = release,
        .upload = upload,
        .download = download,
        .kernel_create = sycl_kernel_create,
        .kernel_info = sycl_kernel_info,
        .kernel_destroy = sycl_kernel_destroy,
        .batch_create = sycl_batch_create,
        .batch_destroy = sycl_batch_destroy,
        .dispatch = sycl_dispatch,
        .sync = sycl_sync,
        .timestamps = sycl_timestamps,
        .extension = extension,
    };
    services = host;
    return &backend;
}
