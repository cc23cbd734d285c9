/* How a table names its lines and its devices. The caller frees every `char *`. */
#ifndef GPURUN_REPORT_NAMING_H
#define GPURUN_REPORT_NAMING_H

#include "report/page.h"
#include "results/results.h"

/* Adds a column for each param that varies among `lines` (a row for each of the table's) and one
 * for their labels; the other params go in the subtitle. Those in `hidden`, a list of words or
 * NULL, go in neither. */
void name_lines(table *into, const result_row *const *lines, const char *hidden);
/* That param's value as a table spells it, or NULL. */
char *param_text(const result_row *row, const char *key);
/* The same with its key, unless the value speaks for itself. */
char *setting_text(const result_row *row, const char *key);
/* "vulkan" if no other device has that backend, else "vulkan:1". */
const char *device_short_name(const results *record, const char *id);
/* Of the "LABEL/" that begins the id, which is all that tells merged files apart; 0 if none does.
 */
int device_label_length(const char *id);
/* Of two ids. Two machines' GPUs may have one PCI address. */
bool devices_are_of_one_file(const char *first, const char *second);
/* Its name and driver, and whether it is software. */
void describe_device(entries *into, const char *term, const json_t *device, const char *place);
const char *device_product(const json_t *device);
bool device_is_software(const json_t *device);
/* For devices of one machine: whether they are one GPU, seen through two APIs. */
bool devices_are_one_gpu(const json_t *first, const json_t *second);

/* Why the row is not ok; never NULL. */
const char *row_reason(const result_row *row);
/* Shows that reason. */
void cell_set_status(table *in, cell *shown, const result_row *row);

#endif
