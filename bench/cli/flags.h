/* Command-line options from a table, which also gives the help. Names are never abbreviated, so
 * that a new option can't change what an old script means. */
#ifndef GPURUN_CLI_FLAGS_H
#define GPURUN_CLI_FLAGS_H

#include "base/json.h"
#include "report/report.h"

/* A table ends with a NULL name. */
typedef struct flag_spec {
    const char *name;    /* without the dashes */
    const char *value;   /* its name in the help; NULL if the option takes none */
    const char *choices; /* separated by spaces; or NULL */
    bool repeatable;
    bool value_optional; /* then a value must follow '=' */
    const char *help;
    char *(*make_help)(void); /* in its place, where the help follows from another table */
} flag_spec;

/* An object with an array of text for each option given, and the other arguments under "". NULL,
 * after a message, on bad usage. -h is --help. */
json_t *flags_parse(const flag_spec *specs, int argc, char **argv);
/* Whether this argument is an option that takes the next one as its value. */
bool flags_takes_next(const flag_spec *specs, const char *argument);
/* NULL if it wasn't given; "" if it has no value. */
const char *flags_text(const json_t *flags, const char *name);
void flags_print(const flag_spec *specs, FILE *out);

/* From --stat and --metric, with the colour and width that suit `out`, which is NULL for a file. */
report_options flags_report_options(const json_t *flags, FILE *out);
/* From --format; the default is table. NULL after a message. */
const report_format *flags_format(const json_t *flags);
/* From an --output path's extension. NULL after a message. */
const report_format *flags_format_of_path(const char *path);
/* Whether the stream is a terminal that wants colour and progress. */
bool flags_is_lively(FILE *stream);

#endif
