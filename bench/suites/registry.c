#include "suites/registry.h"

#include <strings.h>

/* In the order in which they are listed to the user. */
#define SUITES(X)                                                                                  \
    X(dispatch)                                                                                    \
    X(gemm)                                                                                        \
    X(matvec)                                                                                      \
    X(alloc)                                                                                       \
    X(transfer)                                                                                    \
    X(chain)                                                                                       \
    X(timer)                                                                                       \
    X(startup) X(stream) X(peak) X(offload) X(kernel)

#define DECLARE(name) extern const suite suite_##name;
#define ADDRESS(name) &suite_##name,

SUITES(DECLARE)
static const suite *const suites[] = {SUITES(ADDRESS) NULL};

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
