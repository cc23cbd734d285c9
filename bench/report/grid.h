/* One section's rows, arranged: a line for each case and a slot for each device. With one device,
 * a view may have a slot for each variant instead. */
#ifndef GPURUN_REPORT_GRID_H
#define GPURUN_REPORT_GRID_H

#include "report/view.h"

typedef struct grid {
    const results *record;
    const suite_view *view;
    report_stat stat;
    report_metric clock;         /* as asked for, else the view's; the other if no row has that */
    const row_index *everywhere; /* the record's rows, by row_key */
    row_index rows;              /* the section's, by row_key; borrowed */
    row_index lines, slots;      /* the first row of each */
    row_index variants;          /* the ok rows, by device, variant and problem */
    const result_row **cells;
    const char *slot_params; /* where variants stand side by side, what tells them apart; or NULL */
    bool has_baselines, has_libraries;
} grid;

/* The params that tell variants of one problem apart. */
#define VARIANT_PARAMS "variant type tile"

grid grid_arrange(const results *record, const report_options *options, const row_index *everywhere,
                  row_index section);
void grid_clear(grid *old);
/* Each of these may be NULL. */
const result_row *grid_at(const grid *in, size_t line, size_t slot);
const result_row *grid_baseline(const grid *in, const result_row *row);
/* The ok `library` row that this one is held against: its device's, or else the fastest that
 * another API has on the same GPU. */
const result_row *grid_library(const grid *in, const result_row *row);

/* The grid's clock if the row has it, else the other. */
report_metric grid_row_clock(const grid *in, const result_row *row);

typedef struct grid_figure {
    double value;             /* NAN: none. Times are microseconds */
    const time_summary *time; /* that it comes from, or NULL */
} grid_figure;

grid_figure grid_figure_of(const grid *in, const view_column *wanted, const result_row *row);

/* "tuned", "tensor f16", "tuned 128x128", by those of VARIANT_PARAMS. The caller frees it. */
char *variant_name(const result_row *row, const char *params);

#endif
