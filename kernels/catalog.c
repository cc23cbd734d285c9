#include "catalog.h"

#include <stdlib.h>
#include <string.h>

/* From catalog_rows.c.in. */
extern const kernel_row catalog_rows[];
extern const size_t catalog_row_count;

const kernel_row *catalog_at(size_t index)
{
    return index < catalog_row_count ? &catalog_rows[index] : NULL;
}

const kernel_row *catalog_find(const char *name)
{
    for (size_t i = 0; i < catalog_row_count; i++) {
        if (strcmp(catalog_rows[i].name, name) == 0)
            return &catalog_rows[i];
    }
    return NULL;
}

uint32_t catalog_constant(const kernel_row *row, const char *name)
{
    for (const gpurun_pair *pair = row->constants; pair && pair->name; pair++) {
        if (strcmp(pair->name, name) == 0)
            return (uint32_t)strtoul(pair->value, NULL, 10);
    }
    return 0;
}
