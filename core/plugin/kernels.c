/* Kernels on a device: finding the image that it takes, and keeping what was compiled. */
#include "plugin/device_state.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* A compiled kernel may allow fewer threads than the device does. */
static bool accept_kernel(device *dev, const gpurun_kernel_desc *desc, gpurun_kernel **kernel,
                          fault *why)
{
    gpurun_kernel_info info = {.size = sizeof info};
    gpurun_error error = plugin_error_into(why);
    uint64_t threads = (uint64_t)desc->group[0] * desc->group[1] * desc->group[2];
    if (plugin_succeeded(dev->backend->kernel_info(dev->handle, *kernel, &info, &error), why) &&
        device_within(threads, info.max_group_threads ? info.max_group_threads : UINT64_MAX,
                      "threads in a group of this kernel", why) &&
        device_within(info.shared_bytes, dev->traits.max_shared_bytes, "bytes of shared memory",
                      why))
        return true;
    device_kernel_destroy(dev, *kernel);
    *kernel = NULL;
    return false;
}

bool device_kernel_create(device *dev, const gpurun_kernel_desc *desc, gpurun_kernel **kernel,
                          fault *why)
{
    gpurun_kernel_desc sized = *desc;
    sized.size = sizeof sized;
    if (!device_traits_allow_group(&dev->traits, desc->group, why))
        return false;
    gpurun_error error = plugin_error_into(why);
    return plugin_succeeded(dev->backend->kernel_create(dev->handle, &sized, kernel, &error),
                            why) &&
           accept_kernel(dev, &sized, kernel, why);
}

gpurun_kernel_info device_kernel_info(const device *dev, gpurun_kernel *kernel)
{
    return device_kernel_ask(dev, kernel, (gpurun_kernel_info){0});
}

gpurun_kernel_info device_kernel_ask(const device *dev, gpurun_kernel *kernel,
                                     gpurun_kernel_info question)
{
    gpurun_kernel_info info = question;
    info.size = sizeof info;
    fault ignored;
    gpurun_error error = plugin_error_into(&ignored);
    bool told = dev->backend->kernel_info(dev->handle, kernel, &info, &error) == GPURUN_OK;
    return told ? info : (gpurun_kernel_info){.size = sizeof info};
}

void device_kernel_destroy(device *dev, gpurun_kernel *kernel)
{
    dev->backend->kernel_destroy(dev->handle, kernel);
}

static bool create_from_images(device *dev, gpurun_kernel_desc desc, cached_kernel *entry,
                               fault *why)
{
    const kernel_row *row = entry->row;
    if (row->needs && !(row->images && row->images->format))
        return fault_skip(why, "not_built", "this build left the kernel out: it needs %s",
                          row->needs);
    fault_set(why, OUTCOME_SKIPPED, "not_built",
              "this build has the kernel %s in none of the device's formats (%s)", row->name,
              dev->traits.formats ? dev->traits.formats : "");
    const uint32_t constant_count = desc.constant_count;
    bool first = true;
    char format[64];
    for (const char *rest = dev->traits.formats; text_next_word(&rest, format, sizeof format);) {
        for (const kernel_image *image = row->images; image && image->format; image++) {
            if (strcmp(image->format, format) != 0)
                continue;
            desc.format = image->format;
            desc.code = image->code;
            desc.code_bytes = *image->code_bytes;
            /* The other formats were made with the constants in them. */
            desc.constant_count = strstr(format, "portable") == format ? constant_count : 0;
            fault attempt;
            if (device_kernel_create(dev, &desc, &entry->handle, &attempt)) {
                entry->image = image;
                return true;
            }
            /* Another image helps only where this one was too new for the driver. */
            bool final = !text_has_word("unsupported unavailable compile", attempt.code);
            if (first || final)
                *why = attempt;
            if (final)
                return false;
            first = false;
        }
    }
    return false;
}

static bool create_builtin(device *dev, cached_kernel *entry, const gpurun_arg *signature,
                           size_t arg_count, fault *why)
{
    const kernel_row *row = entry->row;
    if (!device_traits_allow(&dev->traits, row, why))
        return false;
    gpurun_kernel_desc desc = {
        .size = sizeof desc,
        .entry = row->entry,
        .source_name = row->name,
        .constants = row->constants,
        .arg_count = (uint32_t)arg_count,
        .args = signature,
        .group = {row->group[0], row->group[1], row->group[2]},
        .subgroup_size = row->subgroup_size,
    };
    while (row->constants && row->constants[desc.constant_count].name)
        desc.constant_count++;

    const gpurun_kernels *own = device_extension(dev, GPURUN_EXT_KERNELS);
    gpurun_error error = plugin_error_into(why);
    gpurun_status status =
        own ? own->create(dev->handle, &desc, &entry->handle, &error) : GPURUN_UNSUPPORTED;
    if (status == GPURUN_UNSUPPORTED)
        return create_from_images(dev, desc, entry, why);
    return plugin_succeeded(status, why) && accept_kernel(dev, &desc, &entry->handle, why);
}

static const cached_kernel *find_cached(const device *dev, const kernel_row *row)
{
    for (size_t i = 0; i < dev->state->kernel_count; i++)
        if (dev->state->kernels[i].row == row)
            return &dev->state->kernels[i];
    return NULL;
}

bool device_kernel(device *dev, const kernel_row *row, const gpurun_arg *signature,
                   size_t arg_count, gpurun_kernel **kernel, fault *why)
{
    if (!row)
        return fault_skip(why, "not_built", "this build has no such kernel");
    const cached_kernel *known = find_cached(dev, row);
    if (known) {
        if (known->refusal)
            *why = *known->refusal;
        *kernel = known->handle;
        return !known->refusal;
    }
    cached_kernel entry = {.row = row};
    bool made = create_builtin(dev, &entry, signature, arg_count, why);
    if (!made) {
        /* Memory may be free the next time; nothing else changes. */
        if (text_equal(why->code, "out_of_memory"))
            return false;
        entry.handle = NULL;
        entry.refusal = memory_zeroed(1, sizeof *entry.refusal);
        *entry.refusal = *why;
    }
    *ARRAY_PUSH(dev->state->kernels, dev->state->kernel_count) = entry;
    *kernel = entry.handle;
    return made;
}

void device_describe_kernel(const device *dev, const kernel_row *row, json_t *chosen)
{
    const cached_kernel *known = find_cached(dev, row);
    const kernel_image *image = known ? known->image : NULL;
    json_set_text(chosen, "format", image ? image->format : "the plugin's own");
    if (image && image->toolchain)
        json_set_text(chosen, "toolchain", image->toolchain);
}
