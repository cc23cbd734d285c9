/* What a suite tells the reports about its rows. They know no suite by name, only these params,
 * which mean the same wherever they stand: size, op, type, variant, tile, cache, mode, wait, idle.
 * Zero is a useful default throughout, and each list ends with an entry that has no title. */
#ifndef GPURUN_REPORT_VIEW_H
#define GPURUN_REPORT_VIEW_H

#include "report/overview.h"

typedef enum quantity {
    /* Plots and scores take only these four. */
    SHOW_TIME,
    SHOW_TIME_PER_OP,
    SHOW_COMPUTE,
    SHOW_BANDWIDTH,

    SHOW_SUBMIT_TIME,
    SHOW_SUBMIT_TIME_PER_OP,
    SHOW_HOST_TIME,
    SHOW_DEVICE_TIME,
    SHOW_OVER_VARIANT,
    SHOW_OVER_LIBRARY, /* which may be another API's, on the same GPU */
    SHOW_CHOSEN,       /* the text of `chosen` that the title names */

    /* Tables add these by themselves, where rows have them. */
    SHOW_OVER_BASELINE,
    SHOW_METRIC, /* the one that the title names */
    SHOW_VERDICT,
} quantity;

/* What a time is divided by, or what a rate counts. */
double quantity_amount(quantity what, const result_row *row);
/* NULL if it is no rate. */
const char *quantity_rate_unit(quantity what);
/* The same, but "GOP/s" for the arithmetic of a row whose `type` is an integer. */
const char *row_rate_unit(quantity what, const result_row *row);

typedef struct view_column {
    const char *title; /* a time's unit is added */
    quantity what;
    const char *per;     /* a param that a time is divided by */
    const char *variant; /* for SHOW_OVER_VARIANT */
    const char *table;   /* the value of the view's `tables_by` that has it; NULL: all */
} view_column;

typedef struct axis {
    const char *title;
    /* "count", "bytes", "time" (microseconds) or "number", which are logarithmic; or "linear" */
    const char *scale;
} axis;

/* A figure against one param. Other params that vary make further plots. */
typedef struct view_plot {
    const char *title, *text;
    const char *along; /* the param on the x axis; a shape stands at the product of its sides */
    axis x, y;         /* by default from `along` and `what` */
    const char *dashed, *solid; /* the param that dashes tell apart, and its undashed value */
    const char *titled;         /* params that title a plot even if all plots agree in them */
    /* What x counts. If it is given, marks show where a device and its baseline change places. */
    const char *crossings_in;
    quantity what;
    bool by_variant; /* a plot for each device and a line for each variant; else the reverse */
    bool cube_root;  /* a shape stands at the side of an equal cube */
    const char *key, *value;                                 /* a param that the rows must have */
    void (*add_marks)(json_t *series, const json_t *device); /* to each device's solid line */
} view_plot;

/* A headline figure: each device's best row. Times are the host's. */
typedef struct view_score {
    const char *title;
    quantity what;
    const char *key, *value;              /* a param that the rows must have */
    bool (*takes)(const result_row *row); /* a further condition */
    const char *stated;                   /* params that are named even if all rows agree in them */
    const char *per_second;               /* shows a time as so many of these: "tokens/s" */
    /* The row with the most arithmetic, beside the library's: the best would flatter a kernel.
     * Devices are then compared only if the `stated` params agree. */
    bool of_largest;
    bool avoids_cache; /* a row that may have run from cache counts only if there is no other */
    bool unranked;     /* it is no reason to choose an API, so no sentence compares it */
} view_score;

/* Bars that show the parts of each row's host time. */
typedef struct view_split {
    const char *title, *text;
    const char *parts; /* up to three metrics, in microseconds */
} view_split;

typedef enum roofline_role {
    ROOFLINE_NONE,
    ROOFLINE_COMPUTE,   /* its best rate is the roof for arithmetic of its `type` */
    ROOFLINE_BANDWIDTH, /* its best rate is the roof for memory */
    ROOFLINE_LEVELS,    /* it measures a device's `levels`, whose rates are the roofs for caches */
    ROOFLINE_RATED,     /* its rows are held against those */
    ROOFLINE_RATED_BY_LEVELS, /* likewise, but only on a device whose `levels` were measured */
} roofline_role;

typedef struct suite_view {
    report_metric clock; /* by default the host's */

    /* By default time, GFLOP/s and GB/s. A column with no figure is left out. The first also
     * carries a row's status and notes. */
    const view_column *columns;
    const char *tables_by;      /* a param whose values each get a table of their own */
    const char *caption;        /* under the table */
    bool has_own_winners;       /* so the table names none between a device and its baseline */
    bool names_waits;           /* the API call behind each `wait` */
    bool shows_resources;       /* its kernels' registers, shared memory and so on */
    bool variants_side_by_side; /* when there is one device */

    /* Params, or their parts before a dot, that are too wordy to state unless they vary. */
    const char *unstated;
    const char *self_evident;  /* params whose values need no key beside them */
    const char *implied_cache; /* of a row that has no such param; or NULL */
    bool size_is_bytes;
    /* What a size that is one number counts, such as "elements"; NULL if it is a side or bytes. */
    const char *(*size_unit)(const result_row *row);
    /* The param that changes with a user's source. Comparisons follow a case through such edits. */
    const char *source_param;

    const char *exact_notes;   /* codes of notes whose figures are their point */
    const char *plotted_notes; /* codes of notes that a plot's points show, besides the runner's */

    int order; /* of its plots, scores and findings among other suites': from 1 up, and 0 last */
    const view_plot *plots;
    const view_score *scores;
    const view_split *split;
    /* What the work is on the CPU, if it is another thing there: "a function call". Beside other
     * devices the CPU then wins nothing, gets no score, and its curves start hidden. */
    const char *on_cpu;
    roofline_role roofline;
    /* The `type` of the roof for a rated row's arithmetic; NULL for its element type's peak. */
    const char *(*peak_of)(const result_row *row);
    bool (*fills_link)(const result_row *row); /* whether its rate should be the PCIe link's */

    /* Adds what follows from a finished run's rows together. A resumed run calls it again. */
    void (*annotate)(results *record);
    /* These are called for any record, even one without the suite's rows. */
    void (*add_findings)(entries *into, const overview *of); /* a sentence each, under its term */
    /* Further lines for the findings' table, as {title: {device id: text}}. */
    void (*add_answers)(json_t *lines, const overview *of);
    void (*add_tables)(page *into, const results *record); /* after all sections' */
    void (*add_plots)(json_t *topics, const overview *of); /* see html/plot.h */
} suite_view;

typedef struct listed_view {
    const char *suite;
    const suite_view *view;
} listed_view;

/* Once for each suite, before any report. Both must last; the view may be NULL. */
void view_register(const char *suite, const suite_view *view);
/* Those, in their `order`; then NULL. */
const listed_view *view_at(size_t index);
/* A suite that has none, or that this build lacks, gets the defaults. */
const suite_view *view_of(const char *suite);
/* The first column of the row's table. */
const view_column *view_lead_column(const suite_view *view, const result_row *row);
/* Whether a column belongs in the row's table. */
bool view_shows(const suite_view *view, const view_column *shown, const result_row *row);
/* Whether `on_cpu` applies to the row, which ran on that device. */
bool row_is_stand_in(const result_row *row, const json_t *device);
/* The clock that was asked for, else the view's. */
report_metric view_clock(const suite_view *view, const report_options *options);
/* The same; but the other one if the row has only that. */
report_metric row_clock(const result_row *row, const report_options *options);

#endif
