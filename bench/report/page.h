/* What a report says, before any format draws it. All text here is raw, and much of it is a
 * user's or a driver's: each renderer escapes it in its own way. A page owns all that it holds,
 * and every `char *` argument below is taken over. */
#ifndef GPURUN_REPORT_PAGE_H
#define GPURUN_REPORT_PAGE_H

#include "base/json.h"

typedef enum tone { TONE_PLAIN, TONE_GOOD, TONE_FAINT, TONE_WARNING, TONE_BAD } tone;

/* Any text may be NULL. */
typedef struct cell {
    char *text;
    char *spread; /* "±0.4%" */
    char *marks;  /* the terms of its footnotes: "a,c" */
    tone tone;
} cell;

typedef enum column_role {
    COLUMN_KEY, /* says what the line is; these come first */
    COLUMN_FIGURE,
    COLUMN_TEXT,
} column_role;

typedef struct column {
    char *group; /* a heading over this column and its neighbours of the same group, or NULL */
    char *title;
    column_role role;
    cell *cells; /* one a line */
} column;

/* A paragraph, or with `term` an item of a list. `text` may have several lines. */
typedef struct entry {
    char *term, *text;
    tone tone;
} entry;

typedef struct entries {
    entry *items;
    size_t count;
} entries;

typedef struct table {
    char *title, *subtitle; /* or NULL */
    column *columns;
    size_t column_count, line_count;
    entries notes;     /* on the whole table */
    entries footnotes; /* whose terms are cells' marks */
    json_t *footnote_places;
} table;

typedef struct page {
    char *title;
    entries intro; /* the machine, its devices, and warnings */
    table *tables;
    size_t table_count;
    entries closing;
    struct page *findings; /* with which a run's text ends; or NULL */
} page;

void entries_add(entries *list, char *term, char *text, tone kind);
/* These pointers last until the next of their kind is added. */
table *page_add_table(page *into, char *title, size_t line_count);
column *table_add_column(table *into, char *group, char *title, column_role role);

/* The cells of a new column that has no group. */
cell *table_add_cells(table *into, const char *title, column_role role);

/* Removes the newest column if none of its cells has text. */
void table_drop_if_empty(table *from);
/* Marks the cell with the footnote of that text, which is added if it is new. */
void table_footnote(table *in, cell *marked, char *text, tone kind);
void cell_add_mark(cell *marked, const char *mark);
/* How many columns from `first` on share its group; 1 if it has none. */
size_t table_group_span(const table *in, size_t first);
void page_clear(page *old);

#endif
