/* The list of checks, and the child process that runs them. */
#include "conform/fixture.h"

#include "base/memory.h"
#include "base/text.h"
#include "runner/child.h"

#include <sys/mman.h>
#include <unistd.h>

static const check *const groups[] = {
    device_checks, refusal_checks, memory_checks,    kernel_checks,
    batch_checks,  clock_checks,   extension_checks, closing_checks,
};

const check *conform_check_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const check *c = groups[i]; c->name; c++)
            if (index-- == 0)
                return c;
    return NULL;
}

const check *conform_check_find(const char *name)
{
    const check *c;
    for (size_t i = 0; (c = conform_check_at(i)); i++)
        if (text_equal(c->name, name))
            break;
    return c;
}

static bool load(fixture *r, const char *path, fault *why)
{
    r->printed = memfd_create("printed", MFD_CLOEXEC);
    if (r->printed < 0 || dup2(r->printed, STDOUT_FILENO) < 0)
        return fault_fail(why, "system", "can't capture standard output: %m");
    json_t *devices = NULL;
    if (!plugin_load(path, &r->backend, why) || !plugin_enumerate(r->backend, &devices, why))
        return false;
    r->devices = devices;
    return true;
}

/* The device stays open from one check to the next, since opening a GPU is slow. */
static bool run_check(fixture *r, const check *c)
{
    if (c->opens_device) {
        device_close(r->dev);
        r->dev = NULL;
    } else if (!r->dev && !device_open(r->backend, r->index, json_array_get(r->devices, r->index),
                                       NULL, &r->dev, r->why)) {
        return false;
    }
    const bool passed = c->run(r);
    fixture_clear(r);
    return passed;
}

static bool answer(void *context, const json_t *request, __attribute__((unused)) json_t *reply,
                   fault *why)
{
    fixture *r = context;
    if (!r->devices && !load(r, json_get_text(request, "plugin"), why))
        return false;
    const check *c = conform_check_find(json_get_text(request, "check"));
    if (!c)
        return fault_fail(why, "protocol", "there is no such check");
    r->why = why;
    r->index = (uint32_t)json_get_count(request, "index");
    r->elsewhere = json_object_get(request, "devices");
    if (r->index >= json_array_size(r->devices))
        return fixture_fail(r, "this process found only %zu devices", json_array_size(r->devices));
    return run_check(r, c);
}

void conform_serve(void)
{
    fixture r = {0};
    child_serve(answer, &r);
    device_close(r.dev);
    json_decref((json_t *)r.devices);
}
