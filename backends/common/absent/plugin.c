/* Stands in for an optional backend whose libraries the build lacked, to say how to get them.
 * The build defines BACKEND and NEEDS. */
#include "common/plugin.h"

static gpurun_status enumerate(__attribute__((unused)) const gpurun_device_list *list,
                               gpurun_error *error)
{
    return plugin_fail(error, GPURUN_UNAVAILABLE,
                       "it was built without " NEEDS ": in gpurun's source, run "
                       "`./quickstart add " BACKEND "`");
}

/* The host wants every slot filled, and with no device it calls no other. */
static void never_called(void)
{
}

#define UNUSED_SLOT(slot) .slot = (__typeof__(backend.slot))never_called

const gpurun_backend *gpurun_backend_v1(__attribute__((unused)) const gpurun_host *host)
{
    static const gpurun_backend backend = {
        .size = sizeof backend,
        .abi_version = GPURUN_ABI_VERSION,
        .name = BACKEND,
        .version = GPURUN_VERSION,
        .enumerate = enumerate,
        UNUSED_SLOT(open),
        UNUSED_SLOT(close),
        UNUSED_SLOT(alloc),
        UNUSED_SLOT(free),
        UNUSED_SLOT(upload),
        UNUSED_SLOT(download),
        UNUSED_SLOT(kernel_create),
        UNUSED_SLOT(kernel_info),
        UNUSED_SLOT(kernel_destroy),
        UNUSED_SLOT(batch_create),
        UNUSED_SLOT(batch_destroy),
        UNUSED_SLOT(dispatch),
        UNUSED_SLOT(sync),
        UNUSED_SLOT(timestamps),
    };
    return &backend;
}
