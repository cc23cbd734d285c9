/* Opens the built plugin as a worker does. */
#ifndef GPURUN_TESTS_CPU_FIXTURE_H
#define GPURUN_TESTS_CPU_FIXTURE_H

#include "support/unit.h"

#include "base/text.h"
#include "plugin/device.h"

#include <stdlib.h>

static fault why;

#define assert_done(call)                                                                          \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s: %s", #call, why.text);                                                   \
    } while (0)

/* NULL, with the reason in `why`, if the option is refused. */
static inline device *open_cpu(const char *option, const char *value)
{
    char *path = text_format("%s/libgpurun-cpu.so", getenv("GPURUN_BUILD"));
    const gpurun_backend *backend = NULL;
    json_t *devices = NULL, *options = json_pack("{ss}", option, value);
    assert_done(plugin_load(path, &backend, &why) && plugin_enumerate(backend, &devices, &why));
    device *dev = NULL;
    bool opened = device_open(backend, 0, json_array_get(devices, 0), options, &dev, &why);
    json_decref(options);
    json_decref(devices);
    free(path);
    return opened ? dev : NULL;
}

static inline void *shared_buffer(device *dev, uint64_t bytes, gpurun_span *span)
{
    void *host = NULL;
    assert_done(device_alloc(dev, bytes, GPURUN_MEMORY_SHARED, span, &host, &why));
    return host;
}

#endif
