/* Enough of the C preprocessor to tell which files `#include MACRO` may name. It evaluates no #if:
 * a macro keeps every definition that it is given, and all are tried. */
#ifndef GPURUN_SUITES_KERNEL_MACROS_H
#define GPURUN_SUITES_KERNEL_MACROS_H

#include "base/json.h"

/* `macros` is an object, at first empty. `definition` is what follows #define. */
void macros_define(json_t *macros, const char *definition);
/* A new object whose keys are each "name" or <name> that the text may come to. */
json_t *macros_header_names(const json_t *macros, const char *text);

/* Puts spaces in place of comments. Line ends stay. */
void macros_blank_comments(char *code);
/* Splits the parentheses at `*at` by their commas, and steps past them. NULL if they never close.
 */
json_t *macros_take_list(const char **at);
size_t macros_word_length(const char *text);

#endif
