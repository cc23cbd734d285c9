#include "program/candidates.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

candidate *candidates_add(candidate_list *list, const char *name, ...)
{
    candidate named = {0};
    va_list args;
    va_start(args, name);
    vsnprintf(named.name, sizeof named.name, name, args);
    va_end(args);
    if (candidates_find(list, named.name))
        return NULL;
    candidate *added = ARRAY_PUSH(list->items, list->count);
    *added = named;
    return added;
}

candidate *candidates_find(const candidate_list *list, const char *name)
{
    for (size_t i = 0; name && i < list->count; i++)
        if (strcasecmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

bool candidates_keep_feasible(const device_traits *traits, candidate_list *list, fault *why)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        fault other;
        if (program_fits(traits, &list->items[i].program, i == 0 ? why : &other))
            list->items[kept++] = list->items[i];
        else
            program_clear(&list->items[i].program);
    }
    list->count = kept;
    if (kept == 0)
        candidates_clear(list);
    return kept > 0;
}

void candidates_clear(candidate_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        program_clear(&list->items[i].program);
    free(list->items);
    *list = (candidate_list){0};
}
