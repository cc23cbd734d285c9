/* One section's rows, arranged: a line for each case and a slot for each device. With one device,
 * a layout may have a slot for each variant instead. */
#ifndef GPURUN_REPORT_GRID_H
#define GPURUN_REPORT_GRID_H

#include "report/layouts.h"
#include "report/row_index.h"

typedef struct grid {
    const results *record;
    const layout *layout;
    const row_index *everywhere; /* the record's rows, by row_key */
    row_index rows;              /* the section's, by row_key; borrowed */
    row_index lines, slots;      /* the first row of each */
    row_index variants;          /* the ok rows, by device, variant and problem */
    const result_row **cells;
    bool by_variant, has_baselines, has_libraries;
} grid;

/* The params that tell variants of one problem apart. */
#define VARIANT_PARAMS "variant type tile"

grid grid_arrange(const results *record, const row_index *everywhere, row_index section);
void grid_clear(grid *old);
/* Each of these may be NULL. */
const result_row *grid_at(const grid *in, size_t line, size_t slot);
const result_row *grid_baseline(const grid *in, const result_row *row);
/* The ok row of that device and variant for the same problem and type. */
const result_row *grid_variant(const grid *in, const result_row *row, const char *device,
                               const char *variant);
/* "tuned", "tensor f16", "tuned 128x128". The caller frees it. */
char *variant_name(const result_row *row);

#endif
