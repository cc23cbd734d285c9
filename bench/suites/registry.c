#include "suites/registry.h"

#include "empty/empty.h"
#include "energy/energy.h"
#include "report/view.h"
#include "runner/worker.h"
#include "stream/stream.h"

#include <strings.h>

#define SUITE(name) extern const suite suite_##name;
#include "suites/list.inc"
#undef SUITE

#define SUITE(name) &suite_##name,
static const suite *const suites[] = {
#include "suites/list.inc"
    NULL,
};

const suite *suite_at(size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (!suites[i])
            return NULL;
    return suites[index];
}

const suite *suite_find(const char *name)
{
    for (const suite *const *each = suites; name && *each; each++)
        if (strcasecmp((*each)->name, name) == 0)
            return *each;
    return NULL;
}

void suites_register_views(void)
{
    for (const suite *const *each = suites; *each; each++)
        view_register((*each)->name, (*each)->view);
}

void suites_serve(void)
{
    worker_serve(&(worker_setup){suite_find, plan_empty, plan_busy_copy, &energy_of_devices});
}
