/* The parts of a page as HTML. All text passes through markup_text or markup_json. */
#ifndef GPURUN_REPORT_HTML_MARKUP_H
#define GPURUN_REPORT_HTML_MARKUP_H

#include "report/page.h"

#include <stdio.h>

/* Safe between tags and in a quoted attribute. NULL is empty. */
void markup_text(const char *raw, FILE *out);
/* <TAG class="CLASS">text</TAG>, or nothing for NULL text. The class may be NULL. */
void markup_element(const char *tag, const char *class_name, const char *raw, FILE *out);
/* A script element that is data, and that no text in it can end. */
void markup_json(const json_t *value, FILE *out);
void markup_entries(const entries *list, FILE *out);
/* Entries under their terms, with all but a term's first few folded away. */
void markup_findings(const entries *list, FILE *out);
void markup_table(const table *shown, FILE *out);

#endif
