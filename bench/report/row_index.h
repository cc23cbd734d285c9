/* Things in the order in which they first came, found by a key. */
#ifndef GPURUN_REPORT_ROW_INDEX_H
#define GPURUN_REPORT_ROW_INDEX_H

#include "results/results.h"

/* The same number for the same key, counting from 0. `places` is an object. */
size_t place_of(json_t *places, const char *key);

/* A zeroed one is empty. */
typedef struct row_index {
    const result_row **rows;
    size_t count;
    json_t *places;
} row_index;

/* The key's place, where the row is put if the key is new. Takes the key over, as `find` does. */
size_t row_index_add(row_index *index, char *key, const result_row *row);
const result_row *row_index_find(const row_index *index, char *key);
void row_index_clear(row_index *index);
/* By device and case. */
char *row_key(const char *device, const char *case_name);
/* The same for equal params, but for those in `except`, a list of words or NULL. */
char *params_key(json_t *params, const char *except);
/* The baseline that the row names, in an index by row_key; or NULL. */
const result_row *row_index_baseline(const row_index *index, const result_row *row);

/* An index for each section. A zeroed one is empty. */
typedef struct section_list {
    row_index firsts, *sections; /* as many of each */
} section_list;

void section_list_add(section_list *list, char *key, const result_row *row);
void section_list_clear(section_list *list);

#endif
