/* Plots as JSON, which plots.js draws. Every figure that a reader sees is spelt here, as the
 * tables spell it. Every `char *` argument is taken over.
 *
 * topic:  {id, title, text, plots}
 * plot:   {title, x: axis, y: axis, series}
 * axis:   {title, scale}; `scale` says how ticks are placed and spelt
 * series: {group, hue, shade, kind, dash, guide, aside, points, marks}; a group has a colour and a
 * marker, a kind has a dash pattern, and the legend hides either; one that is aside starts hidden
 * point:  {x, y, low, high, loose, at, value, spread, more}; the line avoids a loose one
 * mark:   {x, low, high, label, text}, a crossover */
#ifndef GPURUN_REPORT_HTML_PLOT_H
#define GPURUN_REPORT_HTML_PLOT_H

#include "report/view.h"

typedef struct series_look {
    const char *group, *kind; /* `kind` may be NULL */
    int hue, dash;
    int shade; /* from 1 up, for series that share their device's hue */
} series_look;

/* A time, shown as `amount` a nanosecond in `unit`; or with no unit, divided by `amount`. */
typedef struct plotted_time {
    const time_summary *time;
    report_stat stat;
    double amount;
    const char *unit;
} plotted_time;

/* Returns the topic's array of plots. */
json_t *topic_add(json_t *topics, const char *id, const char *title, char *text);
json_t *plot_add(json_t *plots, char *title, axis x, axis y);
/* The series of that group and kind, which is added if it is new. */
json_t *plot_series(json_t *plot, series_look look);
/* NULL, with nothing added, if the point has no place on logarithmic axes. */
json_t *series_add_point(json_t *series, double x, double y, char *at, char *value);
/* The same for a measured time, with its interval. */
json_t *series_add_time(json_t *series, const overview *of, double x, char *at, plotted_time shown);
/* Adds the row's label and notes to the point, which may be NULL. */
void point_describe(json_t *point, const result_row *row);
void series_add_mark(json_t *series, double low, double x, double high, char *label, char *text);

/* Sets printable text. */
void plot_set_text(json_t *object, const char *key, char *text);

/* Each adds a topic, if the rows have anything for it. */
void plot_sweep(json_t *topics, const overview *of, const char *suite, const view_plot *kind);
void plot_rooflines(json_t *topics, const overview *of);

#endif
