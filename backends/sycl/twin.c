/* dpctl has no build log, no types of arguments and no PCI address. SYCL's device is an OpenCL
 * device, so the opencl backend is asked, through the ABI. None of the timed work goes this way. */
#include "sycl/objects.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TWINS = 64, MAX_PROPERTIES = 64 };

typedef struct twin {
    struct {
        char *key, *value;
    } properties[MAX_PROPERTIES];
    size_t count;
    bool claimed;
} twin;

static const gpurun_backend *opencl;
static twin twins[MAX_TWINS + 1]; /* the last takes any that are too many */
static uint32_t twin_count;

static void keep(void *context, const char *key, const char *value)
{
    twin *one = context;
    if (!one || one->count == MAX_PROPERTIES)
        return;
    char *key_copy = strdup(key), *value_copy = strdup(value);
    if (key_copy && value_copy) {
        one->properties[one->count].key = key_copy;
        one->properties[one->count++].value = value_copy;
    } else {
        free(key_copy);
        free(value_copy);
    }
}

static const gpurun_properties *add(void *context)
{
    gpurun_properties *properties = context;
    *properties = (gpurun_properties){&twins[twin_count], keep};
    twin_count += twin_count < MAX_TWINS;
    return properties;
}

gpurun_status twin_load(const gpurun_host *services, gpurun_error *error)
{
    Dl_info self;
    char path[PATH_MAX] = "";
    if (dladdr(twins, &self) && strrchr(self.dli_fname, '/'))
        snprintf(path, sizeof path, "%.*s/../libgpurun-opencl.so",
                 (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const gpurun_backend *(*entry)(const gpurun_host *);
    if (!library || plugin_bind(library, &(plugin_symbol){"gpurun_backend_v1", (void *)&entry}, 1))
        return plugin_fail(error, GPURUN_UNAVAILABLE, "it needs the opencl backend, as %s", path);
    opencl = entry(services);
    gpurun_properties properties;
    return opencl->enumerate(&(gpurun_device_list){&properties, add}, error);
}

static const char *property(const twin *one, const char *key)
{
    for (size_t i = one->count; i-- > 0;)
        if (strcmp(one->properties[i].key, key) == 0)
            return one->properties[i].value;
    return "";
}

bool twin_claim(const char *name, const char *driver, uint32_t *index)
{
    for (*index = 0; *index < twin_count; ++*index) {
        twin *one = &twins[*index];
        if (!one->claimed && strcmp(property(one, "name"), name) == 0 &&
            strstr(property(one, "driver"), driver))
            return one->claimed = true;
    }
    return false;
}

void twin_describe(uint32_t index, const gpurun_properties *out)
{
    static const char *const shared[] = {
        "name",          "kind",      "integrated",    "unified_memory",    "pci",
        "uuid",          "vendor_id", "features",      "memory_bytes",      "cache_bytes",
        "compute_units", "clock_mhz", "subgroup_size", "binding_alignment", "cache_variables",
        "watchdog_ms",
    };
    const twin *one = &twins[index];
    for (size_t i = 0; i < one->count; i++) {
        const char *key = one->properties[i].key;
        bool holds = strncmp(key, "max_", strlen("max_")) == 0;
        for (size_t j = 0; j < COUNT_OF(shared); j++)
            holds |= strcmp(key, shared[j]) == 0;
        if (holds)
            out->set(out->context, key, one->properties[i].value);
    }
}

gpurun_status twin_try_kernel(gpurun_device *device, const gpurun_kernel_desc *desc,
                              gpurun_kernel_info *info, gpurun_error *error)
{
    const gpurun_device_desc which = {.size = sizeof which, .index = device->twin_index};
    gpurun_status status = GPURUN_OK;
    if (!device->twin)
        status = opencl->open(&which, &(gpurun_properties){NULL, keep}, &device->twin, error);
    gpurun_kernel *kernel = NULL;
    if (!status)
        status = opencl->kernel_create(device->twin, desc, &kernel, error);
    if (!status) {
        status = opencl->kernel_info(device->twin, kernel, info, error);
        opencl->kernel_destroy(device->twin, kernel);
    }
    return status;
}

void twin_close(gpurun_device *device)
{
    opencl->close(device->twin);
}
